"""What the benchmarks share: timing, and one line of output per figure."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from recommender import Folksonomy, Post


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The quickest of several runs."""
    return float(latencies(lambda _: work(), range(repeats)).min())


def latencies[T](work: Callable[[T], object], inputs: Iterable[T]) -> np.ndarray:
    """Seconds taken for each input."""
    taken = []
    for item in inputs:
        started = time.perf_counter()
        work(item)
        taken.append(time.perf_counter() - started)
    return np.array(taken)


def partial_posts(posts: Folksonomy, count: int) -> list[Post]:
    """Varied queries: random posts, each cut to a random part of its tags."""
    rng = np.random.default_rng(1)
    drawn = [posts[index] for index in rng.integers(len(posts), size=count)]
    return [post._replace(tags=post.tags[int(rng.integers(len(post.tags))) :]) for post in drawn]


def report(
    what: str,
    value: float,
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"target ≤ {at_most:,g}" + ("" if value <= at_most else "  MISSED")
    if at_least is not None:
        verdict = f"target ≥ {at_least:,g}" + ("" if value >= at_least else "  MISSED")
    digits = 0 if value >= 100 else 2
    print(f"{what:<64} {value:>10,.{digits}f} {unit:<14} {verdict}", flush=True)
