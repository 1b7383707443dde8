"""Running methods on every fold, and choosing the value of each swept option."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple, Self, get_args, get_type_hints

import numpy as np
from msgspec.structs import asdict

from recommender.evaluation.fold_evaluator import FoldEvaluator, Step, Trial
from recommender.evaluation.method_specs import COOCCURRENCE, PERSONALISED, MethodSpec
from recommender.evaluation.metrics import HitCounts
from recommender.evaluation.plan import CrossValidationPlan
from recommender.evaluation.results import OptionChoice, SetScores
from recommender.evaluation.settings import Settings
from recommender.evaluation.significance import estimate_mean
from recommender.evaluation.workers import WorkerPool
from recommender.methods.cooccurrence.baselines import RandomOptions
from recommender.structures import Ints

LENGTH_GRIDS: dict[str, Sequence[object]] = {
    "k": range(1, 11),
    "repeats": range(2, 11),
    "like": get_args(get_type_hints(RandomOptions)["like"]),
}
THRESHOLD_GRIDS: dict[str, Sequence[object]] = {
    "alpha": (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7),
    "beta": (0.001, 0.0025, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1),
}

CountsByTrial = dict[Trial, HitCounts]


class ParameterSweep(NamedTuple):
    """One row of a results table: a trial for each value of `option`, or a single trial."""

    spec: MethodSpec
    option: str | None
    trials: list[Trial]
    default_trial: Trial

    @classmethod
    def from_spec(
        cls, spec: MethodSpec, settings: Settings, randomised_step: Step | None = None
    ) -> Self:
        """Only published methods are swept, since another's `k` or `alpha` may mean anything."""
        defaults = spec.build_options(settings.seed)
        default_trial = Trial(spec.method, defaults, randomised_step)
        grids = LENGTH_GRIDS if spec.method in COOCCURRENCE + PERSONALISED else {}
        if settings.tune and spec.method in COOCCURRENCE:
            grids = grids | THRESHOLD_GRIDS
        for option, values in grids.items():
            if hasattr(defaults, option) and option not in spec.given_options:
                variants = (spec.build_options(settings.seed, **{option: v}) for v in values)
                trials = [Trial(spec.method, variant, randomised_step) for variant in variants]
                return cls(spec, option, trials, default_trial)
        return cls(spec, None, [default_trial], default_trial)

    def find_best_trial(self, counts: Mapping[Trial, HitCounts]) -> Trial:
        """Return the trial with the highest mean F, or the default if `counts` has none."""
        scored = (trial for trial in self.trials if trial in counts)
        return max(scored, key=lambda trial: counts[trial].f.mean(), default=self.default_trial)


class SweepResult(NamedTuple):
    scores: SetScores
    counts: HitCounts
    cluster_ids: Ints  # the plan's own array, so results that share it are paired
    predictions: Sequence[list[str]] = ()  # for each case, if requested


class _FoldResult(NamedTuple):
    test_counts: CountsByTrial
    tuning_counts: CountsByTrial
    rankings: dict[Trial, Sequence[list[str]]]


def cross_validate(
    stage: str,
    plan: CrossValidationPlan,
    sweeps: Sequence[ParameterSweep],
    pool: WorkerPool,
    *,
    keep_predictions: bool = False,
) -> list[SweepResult]:
    jobs = [
        partial(_run_fold, plan, index, sweeps, keep_predictions)
        for index in range(len(plan.folds))
    ]
    folds = pool.run(stage, jobs)
    return [_summarize_sweep(plan, sweep, folds) for sweep in sweeps]


def _run_fold(
    plan: CrossValidationPlan, index: int, sweeps: Sequence[ParameterSweep], keep_rankings: bool
) -> _FoldResult:
    """Test each sweep's best trial on the tuning data or, without tuning, all of its trials."""
    trials = [trial for sweep in sweeps for trial in sweep.trials]
    tuning_counts: CountsByTrial = {}
    if plan.settings.tune:
        swept_trials = [trial for sweep in sweeps if sweep.option for trial in sweep.trials]
        if swept_trials and (tuning_data := plan.build_tuning_data(index)):
            results = FoldEvaluator(tuning_data).run_trials(swept_trials)
            tuning_counts = {trial: results[trial].counts for trial in swept_trials}
        trials = [sweep.find_best_trial(tuning_counts) for sweep in sweeps]
    results = FoldEvaluator(plan.build_test_data(index)).run_trials(trials)
    return _FoldResult(
        {trial: results[trial].counts for trial in trials},
        tuning_counts,
        {trial: results[trial].rankings for trial in trials if keep_rankings},
    )


def _summarize_sweep(
    plan: CrossValidationPlan, sweep: ParameterSweep, folds: Sequence[_FoldResult]
) -> SweepResult:
    best_trials, choice = _choose_trials(sweep, folds, is_tuned=bool(plan.settings.tune))
    pairs = list(zip(folds, best_trials, strict=True))
    counts = HitCounts.concatenate([fold.test_counts[trial] for fold, trial in pairs])
    rankings = (ranking for fold, trial in pairs for ranking in fold.rankings.get(trial, ()))
    options = asdict(sweep.default_trial.options)
    novel_f = counts.f[~plan.is_repeated]
    scores = SetScores(
        label=sweep.spec.label,
        method=sweep.spec.name,
        options={name: value for name, value in options.items() if name != sweep.option},
        choice=choice,
        precision=estimate_mean(counts.precision, plan.cluster_ids),
        recall=estimate_mean(counts.recall, plan.cluster_ids),
        f=estimate_mean(counts.f, plan.cluster_ids),
        size=estimate_mean(counts.sizes.astype(np.float64), plan.cluster_ids, maximum=np.inf),
        size_deviation=float(counts.sizes.std()),
        f_without_repeats=float(novel_f.mean()) if len(novel_f) else None,
    )
    predictions = [tags[:size] for tags, size in zip(rankings, counts.sizes, strict=False)]
    return SweepResult(scores, counts, plan.cluster_ids, predictions)


def _choose_trials(
    sweep: ParameterSweep, folds: Sequence[_FoldResult], *, is_tuned: bool
) -> tuple[list[Trial], OptionChoice | None]:
    """Return the trial to report for each fold, and how it was chosen."""
    if not sweep.option:
        return [sweep.default_trial] * len(folds), None
    by_fold = [fold.tuning_counts if is_tuned else fold.test_counts for fold in folds]
    pooled = {
        trial: HitCounts.concatenate([counts[trial] for counts in by_fold if counts])
        for trial in sweep.trials
        if any(by_fold)
    }
    case_counts = [len(counts[sweep.trials[0]].hits) if counts else 0 for counts in by_fold]
    if not is_tuned:
        by_fold, case_counts = [pooled] * len(folds), [sum(case_counts)] * len(folds)
    best_trials = [sweep.find_best_trial(counts) for counts in by_fold]
    get_value = attrgetter(f"options.{sweep.option}")
    return best_trials, OptionChoice(
        option=sweep.option,
        chosen_on="training data" if is_tuned else "test folds",
        values=[get_value(trial) for trial in best_trials],
        cases=case_counts,
        f_by_value={str(get_value(trial)): float(pooled[trial].f.mean()) for trial in pooled},
    )
