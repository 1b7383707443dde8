"""The paper's baselines, each of which replaces one of the three steps."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, cast
from zlib import crc32

import numpy as np

from recommender import methods
from recommender.methods.cooccurrence import NeighbourOptions, ThreeStepModel, aggregation
from recommender.methods.cooccurrence.candidates import Candidates
from recommender.model import PositiveInt, Query, Suggestion
from recommender.structures import Floats, Ints


class FixOptions(NeighbourOptions, frozen=True, kw_only=True):
    k: PositiveInt = 2


class SimFix(ThreeStepModel):
    """Chooses the top `k` tags."""

    options: FixOptions
    compute_votes = aggregation.vote_by_similarity

    def select(self, scores: Floats) -> int:
        return min(self.options.k, len(scores))


class RankFix(SimFix):
    compute_votes = aggregation.vote_by_rank


class RepeatedOptions(NeighbourOptions, frozen=True, kw_only=True):
    repeats: PositiveInt = 3


class Repeated(ThreeStepModel):
    """Chooses the tags that occur in at least `repeats` neighbour lists."""

    options: RepeatedOptions

    def aggregate(self, candidates: Candidates, input_tags: Sequence[str]) -> tuple[Ints, Floats]:
        return aggregation.sum_votes(candidates.tag_ids, np.ones(len(candidates.tag_ids)))

    def select(self, scores: Floats) -> int:
        return int(np.count_nonzero(scores >= self.options.repeats))


class RandomOptions(NeighbourOptions, frozen=True, kw_only=True):
    like: Literal[
        "sim-p", "sim-st", "sim-kp", "sim-lr", "rank-p", "rank-st", "rank-kp", "rank-lr",
        "sim-fix", "rank-fix", "repeated",
    ] = "rank-p"  # fmt: skip


class Random(ThreeStepModel):
    """Chooses as many candidates as the method `like`, seeded by `seed` and the input tags."""

    options: RandomOptions

    def aggregate(self, candidates: Candidates, input_tags: Sequence[str]) -> tuple[Ints, Floats]:
        return self._reference_model.aggregate(candidates, input_tags)

    def select(self, scores: Floats) -> int:
        return self._reference_model.select(scores)

    def rank(self, query: Query) -> Iterator[Suggestion]:
        candidates, ids, scores = self._score_allowed_tags(query)
        input_hash = crc32("\n".join(sorted(query.tags)).encode(errors="surrogatepass"))
        random_scores = np.random.default_rng(self.options.seed << 32 | input_hash).random(len(ids))
        order = (-random_scores).argsort()
        return self._build_suggestions(
            query, candidates, np.sort(ids)[order], random_scores[order], self.select(scores)
        )

    @cached_property
    def _reference_model(self) -> ThreeStepModel:
        model_class = cast(type[ThreeStepModel], methods.get_model_class(self.options.like))
        options = methods.checked_options(self.options.like, {"n": self.options.n})
        return model_class(cast(NeighbourOptions, options), self.tags, self.neighbours)
