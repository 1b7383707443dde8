"""Scoring many variants of methods on one fold.

Variants that rank tags identically differ only in how many they choose. Such a group calls
`suggest` once for each case, and each variant truncates that list.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, cast

import numpy as np
from msgspec.structs import asdict

from recommender.evaluation.holdout import score_holdout
from recommender.evaluation.method_specs import COOCCURRENCE, PERSONALISED
from recommender.evaluation.metrics import HitCounts
from recommender.evaluation.plan import FoldData
from recommender.methods import Method, checked_options, fit, get_model_class
from recommender.methods.cooccurrence import NeighbourOptions, ThreeStepModel
from recommender.methods.cooccurrence.candidates import Candidates
from recommender.model import Model, Options
from recommender.structures import Floats, Ints

Step = Literal["candidates", "aggregation", "selection"]


@dataclass(frozen=True)
class Trial:
    method: Method
    options: Options = field(hash=False)  # A third party's options may hold lists.
    randomised_step: Step | None = None


class TrialResult(NamedTuple):
    counts: HitCounts
    rankings: Sequence[list[str]]  # The trial suggests the first `counts.sizes[case]` of each.


@dataclass
class FoldEvaluator:
    data: FoldData
    _neighbour_models: dict[Hashable, ThreeStepModel] = field(default_factory=dict)

    def run_trials(self, trials: Sequence[Trial]) -> dict[Trial, TrialResult]:
        groups: dict[Hashable, list[Trial]] = defaultdict(list)
        references = [_get_reference_trial(trial) for trial in trials if trial.method == "random"]
        for trial in dict.fromkeys([*references, *trials]):
            groups[_get_ranking_key(trial)].append(trial)
        results: dict[Trial, TrialResult] = {}
        for group in groups.values():
            results.update(zip(group, self._run_group(group, results), strict=True))
        return results

    def _run_group(
        self, group: list[Trial], results: Mapping[Trial, TrialResult]
    ) -> Iterable[TrialResult]:
        first, cases = group[0], self.data.cases
        model = self._fit_model(first)
        if len(group) == 1 and not first.randomised_step:
            predictions = score_holdout(model, cases)
            return [TrialResult(predictions.count_hits(), predictions.tags)]
        if first.method == "random":
            lengths = np.array([results[_get_reference_trial(t)].counts.sizes for t in group])
        elif _is_three_step(first):
            model, lengths = self._prepare_three_step_group(group)
        else:
            lengths = np.array([[asdict(trial.options)["k"]] * len(cases) for trial in group])
        predictions = score_holdout(model, cases, lengths.max(axis=0).tolist())
        return [TrialResult(predictions.count_hits(row), predictions.tags) for row in lengths]

    def _prepare_three_step_group(self, group: list[Trial]) -> tuple[Model, Ints]:
        """Return the model that ranks, and the list length for each trial and case."""
        models = [cast(ThreeStepModel, self._fit_model(trial)) for trial in group]
        model, step, cases = models[0], group[0].randomised_step, self.data.cases
        rng = np.random.default_rng(self.data.seed)
        if step == "selection":
            counts = np.array([len(case.relevant_tags) for case in cases])
            random_lengths = rng.normal(counts.mean(), counts.std(), len(cases)).round().clip(1)
            return model, np.tile(random_lengths.astype(np.int64), (len(group), 1))
        if step == "candidates":
            model = _randomise_neighbours(model, rng)
        lengths = np.empty((len(group), len(cases)), np.int64)
        for index, case in enumerate(cases):
            _, scores = model.aggregate(model.find_candidates(case.input_tags), case.input_tags)
            lengths[:, index] = [variant.select(scores) for variant in models]
        if step == "aggregation":
            model = _ShuffledModel(model.options, model.tags, model.neighbours, model, rng)
        return model, lengths

    def _fit_model(self, trial: Trial) -> Model:
        if not _is_three_step(trial):
            return fit(trial.method, self.data.train, **asdict(trial.options))
        key = _get_neighbours_key(trial)
        if key not in self._neighbour_models:
            model = fit(trial.method, self.data.train, **asdict(trial.options))
            self._neighbour_models[key] = cast(ThreeStepModel, model)
        fitted = self._neighbour_models[key]
        model_class = cast(type[ThreeStepModel], get_model_class(trial.method))
        return model_class(cast(NeighbourOptions, trial.options), fitted.tags, fitted.neighbours)


@dataclass(frozen=True, eq=False, repr=False)
class _ShuffledModel(ThreeStepModel):
    """Assigns the scores of `model` to its candidates at random."""

    model: ThreeStepModel
    rng: np.random.Generator

    def aggregate(self, candidates: Candidates, input_tags: Sequence[str]) -> tuple[Ints, Floats]:
        ids, scores = self.model.aggregate(candidates, input_tags)
        return self.rng.permutation(ids), scores

    def select(self, scores: Floats) -> int:
        return self.model.select(scores)


def _randomise_neighbours(model: ThreeStepModel, rng: np.random.Generator) -> ThreeStepModel:
    rows = model.neighbours
    samples = [rng.choice(len(rows), size, replace=False) for size in np.diff(rows.offsets)]
    ids = np.concatenate([rows.ids[:0], *samples], dtype=rows.ids.dtype)
    return replace(model, neighbours=replace(rows, ids=ids))


def _is_three_step(trial: Trial) -> bool:
    """Only built-in methods qualify, since a third party's subclass may override anything."""
    return trial.method in COOCCURRENCE and issubclass(
        get_model_class(trial.method), ThreeStepModel
    )


def _get_neighbours_key(trial: Trial) -> Hashable:
    options = cast(NeighbourOptions, trial.options)
    fit_function = get_model_class(trial.method).fit.__qualname__
    return fit_function, options.min_uses, options.similarity, options.n


def _get_ranking_key(trial: Trial) -> Hashable:
    """Trials with equal keys rank tags identically."""
    if _is_three_step(trial) and trial.method != "random":
        model_class = cast(type[ThreeStepModel], get_model_class(trial.method))
        votes = getattr(model_class, "compute_votes", None)
        return _get_neighbours_key(trial), model_class.aggregate, votes, trial.randomised_step
    if trial.method in COOCCURRENCE + PERSONALISED:
        options = asdict(trial.options).items()
        return trial.method, tuple(pair for pair in options if pair[0] not in ("k", "like"))
    return trial


def _get_reference_trial(trial: Trial) -> Trial:
    """Return the trial that determines how many tags a trial of `random` chooses."""
    options = asdict(trial.options)
    method = options.pop("like")
    return Trial(method, checked_options(method, options))
