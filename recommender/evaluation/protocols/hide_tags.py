"""The protocol of Font, Serrà and Serra (2013): hide some of a post's tags and predict them."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from recommender.evaluation.cross_validation import ParameterSweep, SweepResult, cross_validate
from recommender.evaluation.method_specs import MethodSpec
from recommender.evaluation.plan import CrossValidationPlan
from recommender.evaluation.predictions import ProtocolPredictions
from recommender.evaluation.results import Comparison, Estimate, Finding, HideTagsResults
from recommender.evaluation.significance import compute_kruskal_p_value, estimate_mean
from recommender.evaluation.workers import WorkerPool

SELECTION_RULES = "p", "st", "kp", "lr"
CLAIMS = {
    "Rank beats Sim": [(f"rank-{rule}", f"sim-{rule}") for rule in SELECTION_RULES],
    "Choosing the number beats the best fixed K, with Rank": [
        (f"rank-{rule}", "rank-fix") for rule in SELECTION_RULES
    ],
    "Choosing the number beats the best fixed K, with Sim": [
        (f"sim-{rule}", "sim-fix") for rule in SELECTION_RULES
    ],
    "rank-p beats the earlier methods": [("rank-p", "gw"), ("rank-p", "sz")],
}


def run_hide_tags(
    plan: CrossValidationPlan,
    specs: Sequence[MethodSpec],
    pool: WorkerPool,
    *,
    split_reason: str | None,
    keep_predictions: bool,
) -> tuple[HideTagsResults, ProtocolPredictions | None]:
    sweeps = [ParameterSweep.from_spec(spec, plan.settings) for spec in specs]
    results = cross_validate("hide-tags", plan, sweeps, pool, keep_predictions=keep_predictions)
    results.sort(key=lambda result: -result.scores.f.mean)
    assert plan.settings.split
    summary = HideTagsResults(
        filters=plan.filters,
        cases=len(plan.test_indices),
        interval_unit="user" if plan.posts.users else "post",
        entered_mean=float(plan.input_counts.mean()),
        hidden_mean=float(plan.hidden_counts.mean()),
        hidden_deviation=float(plan.hidden_counts.std()),
        repeated_cases=int(plan.is_repeated.sum()),
        results=[result.scores for result in results],
        comparisons=[_compare_results(*pair) for pair in combinations(results, 2)],
        findings=check_claims(CLAIMS, {result.scores.label: result for result in results}),
        split="given" if plan.has_given_test_posts else plan.settings.split,
        split_reason=None if plan.has_given_test_posts else split_reason,
    )
    return summary, _collect_predictions(plan, results) if keep_predictions else None


def check_claims(
    claims: Mapping[str, Sequence[tuple[str, str]]], results: Mapping[str, SweepResult]
) -> list[Finding]:
    """A claim says that the first label of each pair has the higher F. Unrun pairs are skipped."""
    return [
        _check_claim(claim, pairs, results)
        for claim, all_pairs in claims.items()
        if (pairs := [pair for pair in all_pairs if set(pair) <= results.keys()])
    ]


def _check_claim(
    claim: str, pairs: list[tuple[str, str]], results: Mapping[str, SweepResult]
) -> Finding:
    p_values, exceptions, is_positive = [], [], []
    for pair in pairs:
        better, worse = (results[label] for label in pair)
        p_values.append(compute_kruskal_p_value(better.counts.f, worse.counts.f))
        if better.counts.f.mean() <= worse.counts.f.mean() or p_values[-1] >= Finding.LEVEL:
            exceptions.append(pair)
        if better.cluster_ids is worse.cluster_ids:
            is_positive.append((_estimate_difference(better, worse).low or 0) > 0)
    holds_by_interval = all(is_positive) if is_positive else None
    return Finding(claim, not exceptions, pairs, exceptions, max(p_values), holds_by_interval)


def _compare_results(better: SweepResult, worse: SweepResult) -> Comparison:
    first, second = better.counts, worse.counts
    return Comparison(
        better=better.scores.label,
        worse=worse.scores.label,
        f_difference=_estimate_difference(better, worse),
        p_precision=compute_kruskal_p_value(first.precision, second.precision),
        p_recall=compute_kruskal_p_value(first.recall, second.recall),
        p_f=compute_kruskal_p_value(first.f, second.f),
    )


def _estimate_difference(better: SweepResult, worse: SweepResult) -> Estimate:
    return estimate_mean(better.counts.f - worse.counts.f, better.cluster_ids, minimum=-1)


def _collect_predictions(
    plan: CrossValidationPlan, results: Sequence[SweepResult]
) -> ProtocolPredictions:
    return ProtocolPredictions(
        protocol="hide-tags",
        fold_indices=[index for index, fold in enumerate(plan.folds) for _ in fold.test],
        posts=list(plan.posts.take(plan.test_indices)),
        cases=plan.build_cases(plan.test_indices),
        tags_by_method={result.scores.label: result.predictions for result in results},
    )
