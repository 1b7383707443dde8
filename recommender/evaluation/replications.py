"""The further experiments of Font, Serrà and Serra, each on the methods that they used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from recommender.evaluation.cross_validation import ParameterSweep, SweepResult, cross_validate
from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.fold_evaluator import Step
from recommender.evaluation.method_specs import MethodSpec
from recommender.evaluation.plan import CrossValidationPlan
from recommender.evaluation.protocols.hide_tags import SELECTION_RULES, check_claims
from recommender.evaluation.results import Cell, Experiment, Grid, SizeErrors, Variation, Variations
from recommender.evaluation.settings import Settings
from recommender.evaluation.workers import WorkerPool

PAPER_METHODS = [f"{prefix}-{rule}" for prefix in ("rank", "sim") for rule in SELECTION_RULES]
TOP_METHODS = "rank-p", "rank-st", "rank-lr"
NEIGHBOUR_COUNTS = 5, 10, 25, 50, 75, 100, 125, 150, 200, 300, 400, 500
MAX_VARY_N_CASES = 10_000
DEFAULT_INPUTS, SHORT_INPUTS = "3 or more tags entered", "1 or more tags entered"


class _Run(NamedTuple):
    plan: CrossValidationPlan
    results: dict[tuple[str, str], SweepResult]  # by condition and method


def run_replications(
    filtered: FilteredPosts, settings: Settings, pool: WorkerPool
) -> list[Experiment]:
    runner = _ReplicationRunner(filtered, settings, pool)
    experiments: dict[str, Callable[[], Experiment]] = {
        "short-inputs": runner.compare_input_lengths,
        "similarities": runner.compare_similarities,
        "random-steps": runner.randomise_steps,
        "figure-7": runner.count_size_errors,
        "figure-8": lambda: _build_grid("figure-8", runner.default_run, "rank-st", "size"),
        "figure-9": lambda: _build_grid("figure-9", runner.short_input_run, "rank-p", "f"),
        "vary-n": runner.vary_neighbour_count,
    }
    requested = {"vary-n" if name == "figure-10" else name for name in settings.experiments}
    return [run() for name, run in experiments.items() if requested & {name, "all"}]


@dataclass
class _ReplicationRunner:
    filtered: FilteredPosts
    settings: Settings
    pool: WorkerPool

    @cached_property
    def default_plan(self) -> CrossValidationPlan:
        return CrossValidationPlan.create(self.filtered, self.settings)

    @cached_property
    def default_run(self) -> _Run:
        conditions = {DEFAULT_INPUTS: self._build_sweeps(PAPER_METHODS)}
        return self._run_conditions("default inputs", self.default_plan, conditions)

    @cached_property
    def short_input_run(self) -> _Run:
        plan = CrossValidationPlan.create(self.filtered, self.settings, min_input_tags=1)
        conditions = {SHORT_INPUTS: self._build_sweeps(TOP_METHODS)}
        return self._run_conditions("short inputs", plan, conditions)

    def compare_input_lengths(self) -> Variations:
        keys = [(DEFAULT_INPUTS, method) for method in TOP_METHODS]
        control = _Run(self.default_plan, {key: self.default_run.results[key] for key in keys})
        claims = {"Short inputs lower F": (DEFAULT_INPUTS, SHORT_INPUTS)}
        return _build_variations("short-inputs", [control, self.short_input_run], claims)

    def compare_similarities(self) -> Variations:
        measures = "cosine", "jaccard", "cooccurrence"
        conditions = {name: self._build_sweeps(PAPER_METHODS, similarity=name) for name in measures}
        claims = {
            "Cosine beats co-occurrence": ("cosine", "cooccurrence"),
            "Cosine beats Jaccard": ("cosine", "jaccard"),
            "Jaccard beats co-occurrence": ("jaccard", "cooccurrence"),
        }
        run = self._run_conditions("similarities", self.default_plan, conditions)
        return _build_variations("similarities", [run], claims)

    def randomise_steps(self) -> Variations:
        conditions, claims = {"intact": self._build_sweeps(TOP_METHODS)}, {}
        for step in get_args(Step):
            conditions[f"random {step}"] = self._build_sweeps(TOP_METHODS, randomised_step=step)
            claims[f"The {step} step beats chance"] = "intact", f"random {step}"
        run = self._run_conditions("random steps", self.default_plan, conditions)
        return _build_variations("random-steps", [run], claims)

    def vary_neighbour_count(self) -> Variations:
        settings = replace(self.settings, max_cases=self.settings.max_cases or MAX_VARY_N_CASES)
        plan = CrossValidationPlan.create(self.filtered, settings)
        conditions = {str(n): self._build_sweeps(TOP_METHODS, n=n) for n in NEIGHBOUR_COUNTS}
        run = self._run_conditions("varying N", plan, conditions)
        return _build_variations("vary-n", [run], {})

    def count_size_errors(self) -> SizeErrors:
        cases = {}
        for (_, method), result in self.default_run.results.items():
            differences = result.counts.sizes - result.counts.relevant_counts
            errors, case_counts = np.unique(differences, return_counts=True)
            cases[method] = dict(zip(errors.tolist(), case_counts.tolist(), strict=True))
        return SizeErrors("figure-7", self.default_plan.filters, cases)

    def _build_sweeps(
        self, methods: Sequence[str], randomised_step: Step | None = None, **options: object
    ) -> list[ParameterSweep]:
        specs = (MethodSpec(name, name, options) for name in methods)
        return [ParameterSweep.from_spec(spec, self.settings, randomised_step) for spec in specs]

    def _run_conditions(
        self, stage: str, plan: CrossValidationPlan, conditions: Mapping[str, list[ParameterSweep]]
    ) -> _Run:
        sweeps = {
            (condition, sweep.spec.name): sweep
            for condition, condition_sweeps in conditions.items()
            for sweep in condition_sweeps
        }
        results = cross_validate(stage, plan, list(sweeps.values()), self.pool)
        return _Run(plan, dict(zip(sweeps, results, strict=True)))


def _build_variations(
    name: str, runs: Sequence[_Run], claims: Mapping[str, tuple[str, str]]
) -> Variations:
    """Each claim names a condition that should beat another, for every method."""
    rows = [(*key, result) for run in runs for key, result in run.results.items()]
    methods = dict.fromkeys(method for _, method, _ in rows)
    pairs = {
        claim: [(f"{method} ({better})", f"{method} ({worse})") for method in methods]
        for claim, (better, worse) in claims.items()
    }
    by_label = {f"{method} ({condition})": result for condition, method, result in rows}
    return Variations(
        name=name,
        filters=runs[-1].plan.filters,
        cases={condition: len(result.counts.hits) for condition, _, result in rows},
        rows=[Variation(condition, result.scores) for condition, _, result in rows],
        findings=check_claims(pairs, by_label),
    )


def _build_grid(name: str, run: _Run, method: str, measure: Literal["size", "f"]) -> Grid:
    """Return the mean of `measure` for each number of input tags and of hidden tags."""
    (counts,) = (result.counts for result in run.results.values() if result.scores.method == method)
    pairs = np.column_stack((run.plan.input_counts, counts.relevant_counts))
    pairs, cell_ids, case_counts = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    means = np.bincount(cell_ids, counts.f if measure == "f" else counts.sizes) / case_counts
    cells = zip(*pairs.T.tolist(), case_counts.tolist(), means.tolist(), strict=True)
    return Grid(name, run.plan.filters, method, measure, [Cell(*cell) for cell in cells])
