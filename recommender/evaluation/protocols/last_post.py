"""The protocol of Kowald and Lex (2015): predict all the tags of each user's last post."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import asdict

from recommender.evaluation import memory, metrics, splitting
from recommender.evaluation.diversity import compute_intra_list_distance
from recommender.evaluation.filtering import FilteredPosts, count_remaining
from recommender.evaluation.holdout import HoldoutCase, Predictions, build_cases, score_holdout
from recommender.evaluation.method_specs import MethodSpec
from recommender.evaluation.predictions import ProtocolPredictions
from recommender.evaluation.results import FilterCounts, LastPostResults, RankingScores
from recommender.evaluation.settings import Settings, UnsuitableDataError
from recommender.evaluation.significance import estimate_mean
from recommender.evaluation.workers import WorkerPool
from recommender.folksonomy import Folksonomy, Post
from recommender.methods import fit
from recommender.structures import UNKNOWN, Floats, Ints


@dataclass(frozen=True, eq=False)
class LastPostPlan:
    """The training and test posts that all methods share."""

    settings: Settings
    filters: list[FilterCounts]
    train: Folksonomy
    test_posts: list[Post]
    cases: list[HoldoutCase]
    resource_ids: Ints  # of each test post, in `train`
    cluster_ids: Ints
    repeated_case_count: int
    has_given_test_posts: bool

    @classmethod
    def create(cls, filtered: FilteredPosts, settings: Settings) -> Self:
        if filtered.is_test is None:
            if not filtered.posts.users:
                raise UnsuitableDataError("The posts have no users.")
            filtered = filtered.require_times(settings.order)
        if settings.metrics == "tagrec":
            filtered = filtered.clean_like_tagrec()
        filtered = filtered.drop_rare_tags(settings.get_min_uses("last-post"))
        posts, filters = filtered.posts, list(filtered.steps)

        if filtered.is_test is None:
            fold, step = splitting.split_last_posts(posts), "Last posts of users who have several"
        else:
            fold, step = splitting.Fold.from_test_mask(filtered.is_test), "Test posts (--test)"
        if not len(fold.test):
            raise UnsuitableDataError("No user has two posts, so there is none to predict.")
        is_case = np.bincount(fold.test, minlength=len(posts)) > 0
        filters.append(count_remaining(step, posts, is_case))
        if settings.max_cases:
            rng = np.random.default_rng(settings.seed)
            is_case = splitting.sample_mask(is_case, settings.max_cases, rng)
            filters.append(count_remaining("Sampled (--max-cases)", posts, is_case))
            fold = fold._replace(test=fold.test[is_case[fold.test]])

        train = splitting.renumber_ids(posts.take(fold.train))
        test_posts = list(posts.take(fold.test))
        is_hidden = np.ones(len(posts.tag_ids), np.bool_)
        return cls(
            settings=settings,
            filters=filters,
            train=train,
            test_posts=test_posts,
            cases=build_cases(posts, fold.test, is_hidden, ["user", "resource", "time"]),
            resource_ids=_find_ids(train.resources, (post.resource for post in test_posts)),
            cluster_ids=splitting.assign_cluster_ids(posts, fold.test),
            repeated_case_count=int(splitting.find_repeated_posts(posts, [fold]).sum()),
            has_given_test_posts=filtered.is_test is not None,
        )


class _MethodRun(NamedTuple):
    predictions: Predictions
    fit_seconds: float
    suggest_seconds: float
    cpu_seconds: float
    peak_megabytes: float | None


def run_last_post(
    plan: LastPostPlan, specs: Sequence[MethodSpec], pool: WorkerPool
) -> tuple[LastPostResults, ProtocolPredictions]:
    jobs = [partial(_run_method, plan, spec) for spec in specs]
    runs = list(zip(specs, pool.run("last-post", jobs, isolated=True), strict=True))
    scores = [_summarize_run(plan, spec, run) for spec, run in runs]
    results = LastPostResults(
        filters=plan.filters,
        metrics=plan.settings.metrics,
        training_posts=len(plan.train),
        cases=len(plan.cases),
        unseen_resources=int(np.count_nonzero(plan.resource_ids == UNKNOWN)),
        repeated_cases=plan.repeated_case_count,
        results=sorted(scores, key=lambda result: -result.f1.mean),
        split="given" if plan.has_given_test_posts else "last-post",
    )
    tags_by_method = {spec.label: run.predictions.tags for spec, run in runs}
    return results, ProtocolPredictions(
        "last-post", [0] * len(plan.cases), plan.test_posts, plan.cases, tags_by_method
    )


def _run_method(plan: LastPostPlan, spec: MethodSpec) -> _MethodRun:
    options = asdict(spec.build_options(plan.settings.seed))
    baseline = memory.reset_peak_megabytes()
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    model = fit(spec.method, plan.train, **options)
    fit_end_time = time.perf_counter()
    return _MethodRun(
        predictions=score_holdout(model, plan.cases, metrics.MAX_RANK),
        fit_seconds=fit_end_time - start_time,
        suggest_seconds=time.perf_counter() - fit_end_time,
        cpu_seconds=time.process_time() - start_cpu_time,
        peak_megabytes=None
        if baseline is None
        else max(memory.read_peak_megabytes() - baseline, 0),
    )


def _summarize_run(plan: LastPostPlan, spec: MethodSpec, run: _MethodRun) -> RankingScores:
    # Only TagRec's AIP can be negative.
    estimates = {
        name: estimate_mean(values, plan.cluster_ids, minimum=float(values.min(initial=0)))
        for name, values in _compute_metrics(plan, run.predictions).items()
    }
    return RankingScores(
        label=spec.label,
        method=spec.name,
        options=asdict(spec.build_options(plan.settings.seed)),
        **estimates,
        fit_seconds=run.fit_seconds,
        suggest_seconds=run.suggest_seconds,
        cpu_seconds=run.cpu_seconds,
        peak_megabytes=run.peak_megabytes,
    )


def _compute_metrics(plan: LastPostPlan, predictions: Predictions) -> dict[str, Floats]:
    train, convention, sizes = plan.train, plan.settings.metrics, predictions.sizes
    is_listed = np.arange(metrics.MAX_RANK) < sizes[:, None]
    hits, ids = np.zeros_like(is_listed), np.full(is_listed.shape, UNKNOWN, np.int32)
    hits[is_listed] = predictions.is_hit
    ids[is_listed] = _find_ids(train.tags, (tag for tags in predictions.tags for tag in tags))
    return {
        **metrics.compute_ranking_metrics(hits, predictions.relevant_counts, convention),
        "aild": compute_intra_list_distance(ids, sizes, train),
        "aip": metrics.compute_inverse_popularity(ids, sizes, plan.resource_ids, train, convention),
    }


def _find_ids(vocabulary: Sequence[str], names: Iterable[str]) -> Ints:
    ids = {name: index for index, name in enumerate(vocabulary)}
    return np.array([ids.get(name, UNKNOWN) for name in names], np.int32)
