"""The methods of Font, Serrà and Serra (IJSWIS 2013): candidates, aggregation, selection."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from recommender import explanations
from recommender.folksonomy import Folksonomy
from recommender.methods import ranking
from recommender.methods.cooccurrence import aggregation, selection
from recommender.methods.cooccurrence.candidates import (
    Candidates,
    find_closest_sources,
    gather_candidates,
)
from recommender.model import Model, Options, PositiveInt, Proportion, Query, Suggestion
from recommender.structures import UNKNOWN, Floats, Ints, SparseRows, StringIndex


class NeighbourOptions(Options, frozen=True, kw_only=True):
    min_uses: PositiveInt = 10
    similarity: Literal["cosine", "jaccard", "cooccurrence"] = "cosine"
    n: PositiveInt = 100


@dataclass(frozen=True, eq=False, repr=False)
class ThreeStepModel(Model):
    """Subclasses that inherit `fit` differ only in steps 2 and 3, so they can share its fields."""

    options: NeighbourOptions
    tags: StringIndex  # sorted by name, which breaks ties
    neighbours: SparseRows

    compute_votes: ClassVar[Callable[[Candidates, int], Floats]]

    @classmethod
    def fit(cls, posts: Folksonomy, options: NeighbourOptions) -> Self:
        # Serving a saved model does not need sparse matrices, which are slow to import.
        from recommender.methods.cooccurrence.similarity import find_most_similar

        posts = posts.sort_tags()
        neighbours = find_most_similar(
            posts.build_resource_tag_matrix(), options.similarity, options.n
        )
        return cls(options, StringIndex.from_strings(posts.tags), neighbours)

    def find_candidates(self, input_tags: Sequence[str]) -> Candidates:
        """Step 1: return the neighbours of `input_tags`, which are distinct tag keys."""
        return gather_candidates(self.neighbours, self.tags.find_known(input_tags))

    def aggregate(self, candidates: Candidates, input_tags: Sequence[str]) -> tuple[Ints, Floats]:
        """Step 2: return tag ids and scores, best first. Unknown `input_tags` count in the mean."""
        ids, sums = aggregation.sum_votes(
            candidates.tag_ids, type(self).compute_votes(candidates, self.options.n)
        )
        return ids, sums / len(input_tags)

    @abstractmethod
    def select(self, scores: Floats) -> int:
        """Step 3: return how many of the descending `scores` are chosen."""

    def rank(self, query: Query) -> Iterator[Suggestion]:
        candidates, ids, scores = self._score_allowed_tags(query)
        return self._build_suggestions(query, candidates, ids, scores, self.select(scores))

    def _score_allowed_tags(self, query: Query) -> tuple[Candidates, Ints, Floats]:
        """Run steps 1 and 2, and remove the tags in `query.excluded`."""
        candidates = self.find_candidates(query.tags)
        ids, scores = self.aggregate(candidates, query.tags)
        if excluded := self.tags.find_known(query.excluded.difference(query.tags)):
            allowed = np.isin(ids, excluded, invert=True)
            ids, scores = ids[allowed], scores[allowed]
        return candidates, ids, scores

    def _build_suggestions(
        self, query: Query, candidates: Candidates, ids: Ints, scores: Floats, chosen_count: int
    ) -> Iterator[Suggestion]:
        """Return the prefix of the ranking that `query` consumes, with reasons."""
        names, depth = self._tag_names, ranking.get_ranking_depth(query, chosen_count)
        ids = ids[:depth]
        pairs = find_closest_sources(candidates, ids)
        reasons = {
            pair: explanations.format_cooccurrence([names[tag] for tag in pair if tag != UNKNOWN])
            for pair in set(pairs)
        }
        return map(
            Suggestion,
            [names[tag] for tag in ids.tolist()],
            scores[:depth].tolist(),
            [reasons[pair] for pair in pairs],
            [position < chosen_count for position in range(len(ids))],
            strict=True,
        )

    @cached_property
    def _tag_names(self) -> list[str]:
        # Decoding names for each request would take a quarter of its time.
        return list(self.tags)


class ThresholdModel(ThreeStepModel):
    """The paper's eight methods, which choose how many tags to suggest."""

    @abstractmethod
    def compute_threshold(self, scores: Floats) -> float:
        """Return the threshold for `scores`, which are descending and not all equal."""

    def select(self, scores: Floats) -> int:
        return selection.count_chosen(scores, self.compute_threshold)


class SimPOptions(NeighbourOptions, frozen=True, kw_only=True):
    alpha: Proportion = 0.3


class SimP(ThresholdModel):
    options: SimPOptions
    compute_votes = aggregation.vote_by_similarity

    def compute_threshold(self, scores: Floats) -> float:
        return selection.compute_percentage_threshold(scores, self.options.alpha)


class RankPOptions(SimPOptions, frozen=True, kw_only=True):
    alpha: Proportion = 0.15


class RankP(SimP):
    options: RankPOptions
    compute_votes = aggregation.vote_by_rank


class SimKPOptions(NeighbourOptions, frozen=True, kw_only=True):
    beta: Proportion = 0.005


class SimKP(ThresholdModel):
    options: SimKPOptions
    compute_votes = aggregation.vote_by_similarity

    def compute_threshold(self, scores: Floats) -> float:
        return selection.compute_kernel_threshold(scores, self.options.beta)


class RankKPOptions(SimKPOptions, frozen=True, kw_only=True):
    beta: Proportion = 0.01


class RankKP(SimKP):
    options: RankKPOptions
    compute_votes = aggregation.vote_by_rank


class SimST(ThresholdModel):
    compute_votes = aggregation.vote_by_similarity

    def compute_threshold(self, scores: Floats) -> float:
        return selection.statistical_test(scores)


class RankST(SimST):
    compute_votes = aggregation.vote_by_rank


class SimLR(ThresholdModel):
    compute_votes = aggregation.vote_by_similarity

    def compute_threshold(self, scores: Floats) -> float:
        return selection.compute_regression_threshold(scores)


class RankLR(SimLR):
    compute_votes = aggregation.vote_by_rank
