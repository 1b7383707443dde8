"""Vote with promotion, after Sigurbjörnsson and van Zwol (WWW 2008)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.cooccurrence import NeighbourOptions, aggregation
from recommender.methods.cooccurrence.baselines import FixOptions, SimFix
from recommender.methods.cooccurrence.candidates import Candidates
from recommender.model import PositiveInt
from recommender.structures import Floats, Ints

K_RANK, K_STABILITY, K_DESCRIPTIVENESS = 4, 9, 11


class SZOptions(FixOptions, frozen=True, kw_only=True):
    similarity: Literal["cooccurrence"] = "cooccurrence"
    n: PositiveInt = 25


class SZ(SimFix):
    """`neighbours.values` holds each neighbour's promoted vote instead of a similarity."""

    options: SZOptions

    @classmethod
    def fit(cls, posts: Folksonomy, options: NeighbourOptions) -> Self:
        model = super().fit(posts, options)
        neighbours = model.neighbours
        log_uses = np.log2(posts.sort_tags().count_uses())
        row_ids = np.arange(len(neighbours)).repeat(np.diff(neighbours.offsets))
        rank_weight = K_RANK / (K_RANK + np.arange(len(row_ids)) - neighbours.offsets[row_ids])
        stability = K_STABILITY / (K_STABILITY + abs(K_STABILITY - log_uses))
        descriptiveness = K_DESCRIPTIVENESS / (
            K_DESCRIPTIVENESS + abs(K_DESCRIPTIVENESS - log_uses)
        )
        votes = rank_weight * stability[row_ids] * descriptiveness[neighbours.ids]
        return replace(model, neighbours=replace(neighbours, values=votes))

    def aggregate(self, candidates: Candidates, input_tags: Sequence[str]) -> tuple[Ints, Floats]:
        return aggregation.sum_votes(candidates.tag_ids, candidates.similarities)
