"""Blend's fit, its latency, and what it costs a web process to serve a saved model."""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from operator import call
from pathlib import Path
from string import ascii_lowercase

import numpy as np

import recommender
from benchmarks.measure import latencies, partial_posts, report
from recommender import Folksonomy, Model, Post
from recommender.datasets import synthetic

QUERY_COUNT = 3000
HISTORY_LENGTH = 100
DESCRIPTION_LENGTH = 2000
DESCRIBED_POST_COUNTS = 4000, 40_000
STARTUP_SCRIPT = (
    "import recommender, sys; recommender.load(sys.argv[1]).suggest(['rain'], 'Rain.wav')"
)


def get_history(posts: Folksonomy, user: str) -> list[Post]:
    indices = np.flatnonzero(posts.user_ids == posts.users.index(user))
    return [posts[index] for index in indices[-HISTORY_LENGTH:]]


def request_suggestions(model: Model, post: Post, history: list[Post] | None = None) -> None:
    """Call `suggest` as the site does."""
    model.suggest(post.tags, post.title, post.user, post.resource, limit=20, history=history)


def read_private_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


def measure_serving_memory(small: Path, path: Path, queries: list[Post]) -> tuple[float, float]:
    """Return the private memory of numba and the kernels, and then of the model at `path`."""
    at_start = read_private_megabytes()
    request_suggestions(recommender.load(small), queries[0], [])
    with_code = read_private_megabytes()
    model = recommender.load(path)
    for post in queries:
        request_suggestions(model, post)
    return with_code - at_start, read_private_megabytes() - with_code


def generate_described_posts(post_count: int) -> list[Post]:
    """Return synthetic posts. A description holds the tags, then words by Zipf's law."""
    rng = np.random.default_rng(0)
    posts = synthetic.generate(
        posts=post_count, users=post_count // 20, tags=post_count // 4, assignments=7 * post_count
    )
    letters = np.array(list(ascii_lowercase))
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 20_000)]
    words[50::10] = islice(cycle(posts.tags), len(words[50::10]))

    def describe(post: Post) -> Post:
        ranks = rng.zipf(1.1, DESCRIPTION_LENGTH // 3) % len(words)
        text = " ".join([*post.tags, *map(words.__getitem__, ranks.tolist())])
        return post._replace(description=f"<p>{text[: DESCRIPTION_LENGTH - 7]}</p>")

    return list(map(describe, posts))


def measure_description_cost(post_count: int) -> float:
    """Report the ratio of latencies with and without a description, and return their difference."""
    posts = generate_described_posts(post_count)
    model, queries = recommender.fit("blend", posts[:-500], queries=4000), posts[-500:]
    calls = [
        partial(model.suggest, post.tags[:2], post.title, post.user, limit=20, description=text)
        for post in queries
        for text in (None, post.description)
    ]
    without, with_description = np.median(latencies(call, calls).reshape(-1, 2), axis=0)
    label = f"{post_count:,} posts, suggest with a description / without"
    report(label, with_description / without, "×", at_most=2)
    return with_description - without


def run_benchmark(scale: int, directory: Path, *, max_fit_seconds: int, max_median_ms: int) -> None:
    posts, path = synthetic.generate_paper_sized(scale), directory / "model"
    started = time.perf_counter()
    model = recommender.fit("blend", posts)
    report(f"{scale}× fit", time.perf_counter() - started, "s", at_most=max_fit_seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    report(f"{scale}× fit, peak memory", peak, "GB", at_most=3)
    model.save(path)
    report(f"{scale}× model file", path.stat().st_size / 2**20, "MB")

    model, queries = recommender.load(path), partial_posts(posts, QUERY_COUNT)
    histories = {user: get_history(posts, user) for user in {post.user for post in queries}}
    for label, function in {
        "suggest": lambda post: request_suggestions(model, post),
        "suggest with history": lambda post: request_suggestions(model, post, histories[post.user]),
    }.items():
        milliseconds = 1000 * latencies(function, queries)
        report(f"{scale}× {label}, median", np.median(milliseconds), "ms", at_most=max_median_ms)
        report(
            f"{scale}× {label}, p99",
            np.percentile(milliseconds, 99),
            "ms",
            at_most=3 * max_median_ms,
        )

    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", STARTUP_SCRIPT, path], check=True)
    report(f"{scale}× start, load and first suggest", time.perf_counter() - started, "s")
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        code_size, model_size = executor.submit(
            measure_serving_memory, directory / "small", path, queries
        ).result()
    report(f"{scale}× private memory, numba and the compiled code", code_size, "MB")
    report(f"{scale}× private memory, the model", model_size, "MB", at_most=30)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        # This also compiles, which is done once for an installation and is not timed.
        small_posts = synthetic.generate(posts=100, users=10, tags=40, assignments=400)
        recommender.fit("blend", small_posts).save(Path(directory, "small"))
        small, large = map(measure_description_cost, DESCRIBED_POST_COUNTS)
        report("time for a description, 10× the posts / 1×", large / small, "×", at_most=1.5)
        run_benchmark(1, Path(directory), max_fit_seconds=40, max_median_ms=1)
        run_benchmark(10, Path(directory), max_fit_seconds=300, max_median_ms=2)
