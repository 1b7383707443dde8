"""The taggers that each experiment design needs for 80% power, on one's own posts.

    python -m benchmarks.study_power POSTS rank-p,blend rank-p,sim-p

Simulated taggers enter the same held-out posts with each method, and with the two interleaved.
Power is the share of studies, resampled from those taggers, that the dashboard's test finds
significant.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from random import Random

import numpy as np

import recommender
from benchmarks.measure import report
from recommender import Model, Post
from recommender.statistics import SIGNIFICANCE_LEVEL
from tagsite.research import statistics
from tagsite.research.statistics import RatioSample
from tagsite.research.team_draft import draft_teams
from tagsite.simulation import splitting, user_model

TAGGER_COUNT, MAX_POSTS = 600, 3
STUDY_COUNT = 400
MAX_TAGGERS = 8192


def suggest(
    models: Sequence[Model], post: Post, rng: Random, tags: list[str], rejected: list[str]
) -> user_model.SuggestionList:
    """Return a list whose `id` maps each of its keys to its team."""
    arguments = {"title": post.title, "user": post.user, "limit": user_model.LIST_LENGTH}
    responses = [model.suggest(tags, exclude=rejected, **arguments) for model in models]
    rankings = [[item.tag for item in response] for response in responses]
    cutoffs = [sum(item.chosen for item in response) for response in responses]
    teams = draft_teams(rankings, cutoffs, rng) if models[1:] else dict.fromkeys(rankings[0], 0)
    return user_model.SuggestionList(teams, list(teams), max(cutoffs))


def simulate_taggers(models: Sequence[Model], posts: list[Post]) -> np.ndarray:
    """Return a row for each tagger: accepted tags from each of two teams, and saved tags."""
    rng, counts = Random(1), defaultdict(lambda: np.zeros(3))
    for post in posts:
        tagging = user_model.simulate_tagging(post.tags, partial(suggest, models, post, rng), rng)
        counts[post.user][2] += len(tagging.tags)
        for event in tagging.events:
            if event["kind"] == "accept":
                counts[post.user][event["list"][event["tag"]]] += 1
    return np.array(list(counts.values()))


def run_between_subjects(arms: list[np.ndarray], size: int, rng: np.random.Generator) -> float:
    samples = [
        RatioSample(np.arange(size // 2) + index * size, rows[:, 0], rows[:, 2])
        for index, rows in enumerate(rng.choice(counts, size // 2) for counts in arms)
    ]
    return statistics.compare_ratios(*samples, is_randomised=True).p_value


def run_interleaving(counts: np.ndarray, size: int, rng: np.random.Generator) -> float:
    rows = rng.choice(counts, size)
    sample = RatioSample(np.arange(size), rows[:, 1], rows[:, 0] + rows[:, 1])
    return statistics.compute_preference_p_value(sample)


def compute_power(run_study: Callable[[int, np.random.Generator], float], size: int) -> float:
    rng = np.random.default_rng(0)
    return np.mean([run_study(size, rng) <= SIGNIFICANCE_LEVEL for _ in range(STUDY_COUNT)])


def find_required_size(run_study: Callable[[int, np.random.Generator], float]) -> int:
    """Bisect on a log scale, to within 5%. Return MAX_TAGGERS if that is not enough."""
    low, high = 4, MAX_TAGGERS
    while high > max(1.05 * low, low + 1):
        size = max(round((low * high) ** 0.5), low + 1)
        is_enough = compute_power(run_study, size) >= statistics.TARGET_POWER
        low, high = (low, size) if is_enough else (size, high)
    return high


def main(path: str, *pairs: str) -> None:
    training_posts, held_out = splitting.split_posts(
        recommender.read(path), tagger_count=TAGGER_COUNT, max_posts=MAX_POSTS, seed=1
    )
    fit = cache(lambda method: recommender.fit(method, training_posts))
    simulate = cache(lambda *methods: simulate_taggers(list(map(fit, methods)), held_out))
    for pair in pairs:
        methods = pair.split(",")
        arms, interleaved = [simulate(method) for method in methods], simulate(*methods)
        for method, counts in zip(methods, arms, strict=True):
            share = counts[:, 0].sum() / counts[:, 2].sum()
            report(f"{pair}: came from suggestions with {method}", 100 * share, "%")
        preference = interleaved[:, 1].sum() / interleaved[:, :2].sum()
        report(f"{pair}: preference for {methods[1]}", 100 * preference, "%")
        designs = {
            "between subjects": partial(run_between_subjects, arms),
            "interleaving": partial(run_interleaving, interleaved),
        }
        for design, run_study in designs.items():
            report(f"{pair}: {design}", find_required_size(run_study), "taggers")


if __name__ == "__main__":
    main(*sys.argv[1:])
