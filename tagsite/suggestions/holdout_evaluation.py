"""A snapshot's held-out score: how well its method, fitted without the newest posts, tags them."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from recommender import Folksonomy, fit
from recommender.evaluation import splitting
from recommender.evaluation.holdout import build_cases, score_holdout
from recommender.evaluation.metrics import HitCounts
from tagsite.suggestions import training_data
from tagsite.suggestions.models import Recommender, Snapshot

MAX_POSTS = 20_000
HELD_OUT_SHARE = 0.1
MAX_CASES = 500
MIN_CASES = 10
MIN_INTERVAL = timedelta(hours=1)


def claim_snapshot(recommender: Recommender) -> int | None:
    """Return the newest snapshot's id if it is due to be scored, which costs a second fit."""
    newest = recommender.snapshots.ready().first()
    if newest is None or newest.scored_at:
        return None
    comparable = recommender.snapshots.filter(
        method=newest.method,
        options=newest.options,
        has_synthetic_data=newest.has_synthetic_data,
        posts__gt=newest.posts // 2,
    )
    if comparable.filter(scored_at__gt=timezone.now() - MIN_INTERVAL).exists():
        return None
    unclaimed = Snapshot.objects.filter(pk=newest.pk, scored_at=None)
    return newest.pk if unclaimed.update(scored_at=timezone.now()) else None


def evaluate_snapshot(snapshot: Snapshot) -> None:
    posts = training_data.load_public_posts(snapshot.recommender.collection_id)
    recommender = Recommender(method=snapshot.method, options=snapshot.options)
    if hit_counts := _score_newest_posts(posts, recommender):
        queryset = Snapshot.objects.filter(pk=snapshot.pk)
        queryset.update(score=float(hit_counts.f.mean()), scored_posts=len(hit_counts.f))


def _score_newest_posts(posts: Folksonomy, recommender: Recommender) -> HitCounts | None:
    """Hide some tags of each of the newest posts, and predict them from the rest."""
    oldest_first = np.nan_to_num(posts.times, nan=-np.inf).argsort(kind="stable")[-MAX_POSTS:]
    split_index = len(oldest_first) - int(HELD_OUT_SHARE * len(oldest_first))
    test_posts = posts.take(oldest_first[split_index:])
    rng = np.random.default_rng(0)
    is_testable, is_hidden = splitting.choose_hidden_tags(test_posts, 1, rng)
    case_indices = np.flatnonzero(splitting.sample_mask(is_testable, MAX_CASES, rng))
    if len(case_indices) < MIN_CASES:
        return None
    model = fit(
        recommender.method, posts.take(oldest_first[:split_index]), **recommender.fit_options
    )
    cases = build_cases(test_posts, case_indices, is_hidden, ["title", "user", "resource", "time"])
    return score_holdout(model, cases).count_hits()
