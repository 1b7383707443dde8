"""The accuracy figures of docs/blend.md, from a file of posts.

    python -m benchmarks.blend_figures FILE accuracy ablation calibration growth [--last-post]

Splits follow checksums of ids and the order of posts, so every run tests the same cases.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

import recommender
from recommender import Model, Post
from recommender.evaluation.significance import estimate_mean
from recommender.folksonomy import factorize_strings
from recommender.methods.blend.features.registry import OPTION_NAMES

Split = tuple[list[Post], list[Post]]

GROWTH_SIZES = 0, 1, 5, 20, 100, 500, 2000
GROWTH_SITES, GROWTH_TEST_POSTS = 10, 100


def make_id_split(field: str) -> Callable[[list[Post]], Split]:
    def split(posts: list[Post]) -> Split:
        parts: Split = [], []
        for post in posts:
            parts[crc32(getattr(post, field).encode()) % 5 == 0].append(post)
        return parts

    return split


def sort_by_time(posts: list[Post]) -> list[Post]:
    return sorted(posts, key=lambda post: post.time or 0)


def split_by_time(posts: list[Post]) -> Split:
    posts, cut = sort_by_time(posts), len(posts) * 4 // 5
    return posts[:cut], posts[cut:]


def split_last_posts(posts: list[Post]) -> Split:
    histories = defaultdict(list)
    for post in posts:
        histories[post.user].append(post)
    ordered = list(map(sort_by_time, histories.values()))
    last = [history.pop() for history in ordered if len(history) > 1]
    return [post for history in ordered for post in history], last


class Scenario(NamedTuple):
    split: Callable[[list[Post]], Split]
    inputs: tuple[str, ...]
    min_uses: int = 10
    limit: int | None = None
    baseline: str = "rank-p"


split_by_user, SIGNED_IN = make_id_split("user"), ("title", "user", "time")
SCENARIOS = {
    "random items, tags only": Scenario(make_id_split("resource"), ("tags",)),
    "new uploaders, tags only": Scenario(split_by_user, ("tags",)),
    "new uploaders, tags and user": Scenario(split_by_user, ("tags", "user")),
    "new uploaders": Scenario(split_by_user, ("tags", "title")),
    "new uploaders, title only": Scenario(split_by_user, ("title",), 1),
    "new uploaders, title and description": Scenario(split_by_user, ("title", "description"), 1),
    "newest posts, tags only": Scenario(split_by_time, ("tags",)),
    "newest posts": Scenario(split_by_time, ("tags", *SIGNED_IN)),
    "no tags yet": Scenario(split_by_time, SIGNED_IN, baseline="bll-ac-mpr"),
    "no tags yet, rare tags kept": Scenario(split_by_time, SIGNED_IN, 1, baseline="bll-ac-mpr"),
}
LAST_POST = Scenario(split_last_posts, ("user", "resource", "time"), 1, 5, "bll-ac-mpr")


class Benchmark:
    def __init__(self, path: str, *, last_post: bool) -> None:
        self.posts = recommender.read(path)
        self.scenarios = {"last post": LAST_POST} if last_post else SCENARIOS
        self._get_split = cache(self._split)
        self._get_model = cache(self._fit)

    def _split(self, split: Callable[[list[Post]], Split], min_uses: int) -> Split:
        return split(list(self.posts.drop_rare_tags(min_uses)))

    def _fit(self, method: str, split: Any, min_uses: int, **options: Any) -> Model:
        return recommender.fit(method, self._get_split(split, min_uses)[0], min_uses=1, **options)

    def generate_cases(self, scenario: Scenario) -> Iterator[tuple[Post, dict[str, Any], set[str]]]:
        """With input tags, posts of 4 to 16 tags keep at least three and hide at least one."""
        rng = random.Random(0)
        for post in self._get_split(scenario.split, scenario.min_uses)[1]:
            tags, hidden = list(post.tags), len(post.tags)
            if "tags" in scenario.inputs:
                if not 4 <= len(tags) <= 16:
                    continue
                rng.shuffle(tags)
                hidden = rng.randint(1, len(tags) - 3)
            query_post = post._replace(tags=tags[hidden:])
            yield (
                post,
                {key: getattr(query_post, key) for key in scenario.inputs},
                set(tags[:hidden]),
            )

    def compute_scores(self, method: str, scenario: Scenario, **options: Any) -> np.ndarray:
        """Return each case's F or, with a limit, its share in the F1 of the mean P and R."""
        model = self._get_model(method, scenario.split, scenario.min_uses, **options)
        counts = []
        for _, query, hidden in self.generate_cases(scenario):
            tags = {s.tag for s in model.suggest(**query, limit=scenario.limit)}
            counts.append((len(tags & hidden), len(tags), len(hidden)))
        hits, sizes, relevant_counts = np.array(counts).T
        if scenario.limit is None:
            return 2 * hits / (sizes + relevant_counts)
        precision, recall = hits / scenario.limit, hits / relevant_counts
        p, r = precision.mean(), recall.mean()
        return 2 * (r**2 * precision + p**2 * recall) / (p + r) ** 2

    def format_interval(self, values: np.ndarray, scenario: Scenario, sign: str = "") -> str:
        users = factorize_strings(
            post.user or post.resource for post, _, _ in self.generate_cases(scenario)
        )[1]
        result = estimate_mean(values, users, minimum=-1)
        return f"{result.mean:{sign}.3f} ({result.low:.3f} to {result.high:.3f})"

    def print_accuracy(self) -> None:
        print_row("scenario", "cases", "published", "its F", "blend", "gain")
        for name, scenario in self.scenarios.items():
            baseline_scores, blend_scores = (
                self.compute_scores(scenario.baseline, scenario),
                self.compute_scores("blend", scenario),
            )
            figures = (
                self.format_interval(blend_scores, scenario),
                self.format_interval(blend_scores - baseline_scores, scenario, "+"),
            )
            print_row(
                name,
                len(blend_scores),
                scenario.baseline,
                f"{baseline_scores.mean():.3f}",
                *figures,
            )

    def print_ablation(self) -> None:
        names = [
            name for name in self.scenarios if name in ("newest posts", "no tags yet", "last post")
        ]
        scenarios = [self.scenarios[name] for name in names]
        full = [self.compute_scores("blend", scenario) for scenario in scenarios]
        print_row("group", *names)
        for group in OPTION_NAMES:
            gains = (
                self.format_interval(
                    blend_scores - self.compute_scores("blend", s, without=(group,)), s, "+"
                )
                for s, blend_scores in zip(scenarios, full, strict=True)
            )
            print_row(group, *gains)

    def print_calibration(self) -> None:
        edges = [0.05, 0.1, 0.2, 0.4, 0.6, 0.8]
        print_row("mean score / share relevant", *(f"from {edge}" for edge in [0, *edges]))
        for name, scenario in self.scenarios.items():
            model = self._get_model("blend", scenario.split, scenario.min_uses)
            pairs = [
                (suggestion.score, suggestion.tag in hidden)
                for _, query, hidden in self.generate_cases(scenario)
                for suggestion in model.suggest(**query, limit=20)
            ]
            scores, labels = np.array(pairs).T
            bands = (np.digitize(scores, edges) == band for band in range(len(edges) + 1))
            print_row(name, *(f"{scores[b].mean():.2f} / {labels[b].mean():.2f}" for b in bands))

    def print_growth(self) -> None:
        """Simulate sites at evenly spaced times, with the same test posts for each size."""
        posts = sort_by_time(list(self.posts))
        sizes = [size for size in GROWTH_SIZES if size + GROWTH_TEST_POSTS <= len(posts)]
        test_starts = np.linspace(sizes[-1], len(posts) - GROWTH_TEST_POSTS, GROWTH_SITES).astype(
            int
        )
        print_row("no tags / half the tags", *sizes)
        for method in "blend", "rank-p", "mp-ur", "bll-ac-mpr":
            means = (
                np.mean(
                    [
                        _score_site(method, posts[start - size : start + GROWTH_TEST_POSTS])
                        for start in test_starts
                    ],
                    0,
                )
                for size in sizes
            )
            print_row(method, *(f"{none:.3f} / {half:.3f}" for none, half in means))


def _score_site(method: str, posts: Sequence[Post]) -> np.ndarray:
    """Return the mean F on the last posts, each queried with its user's history."""
    train_count = len(posts) - GROWTH_TEST_POSTS
    model, scores = recommender.fit(method, posts[:train_count], min_uses=1), []
    for index, post in enumerate(posts[train_count:], train_count):
        history = [earlier for earlier in posts[:index] if earlier.user == post.user][-100:]
        for input_count in 0, len(post.tags) // 2:
            query = post.tags[:input_count], post.title, post.user, post.resource, post.time
            tags = {suggestion.tag for suggestion in model.suggest(*query, history=history)}
            hidden = set(post.tags[input_count:])
            scores.append(2 * len(tags & hidden) / (len(tags) + len(hidden)))
    return np.reshape(scores, (-1, 2)).mean(axis=0)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure blend's accuracy on a file of posts.")
    parser.add_argument("file")
    parser.add_argument(
        "parts", nargs="+", choices=["accuracy", "ablation", "calibration", "growth"]
    )
    parser.add_argument("--last-post", action="store_true", help="for several taggers per item")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.file, last_post=arguments.last_post)
    for part in arguments.parts:
        getattr(benchmark, f"print_{part}")()
        print()
