"""Normalised co-occurrence weighted by IDF: a reconstruction of Garg and Weber (RecSys 2008)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender import explanations
from recommender.folksonomy import Folksonomy
from recommender.methods import ranking
from recommender.model import Model, Options, PositiveInt, Query, Suggestion
from recommender.structures import Floats, SparseRows, StringIndex


class GWOptions(Options, frozen=True, kw_only=True):
    min_uses: PositiveInt = 10
    k: PositiveInt = 2


@dataclass(frozen=True, eq=False, repr=False)
class GW(Model):
    options: GWOptions
    tags: StringIndex  # sorted by name, which breaks ties
    shares: SparseRows  # P(column tag | row tag) over resources, with each row sorted by id
    rarity: Floats  # inverse document frequency

    @classmethod
    def fit(cls, posts: Folksonomy, options: GWOptions) -> Self:
        posts = posts.sort_tags()
        matrix = posts.build_resource_tag_matrix().astype(np.int32)
        cooccurrences = (matrix.T @ matrix).tocsr()
        cooccurrences.sort_indices()
        uses = cooccurrences.diagonal()
        shares = cooccurrences.data / uses.repeat(np.diff(cooccurrences.indptr))
        rows = SparseRows(cooccurrences.indptr, cooccurrences.indices.astype(np.int32), shares)
        return cls(
            options, StringIndex.from_strings(posts.tags), rows, np.log(len(posts.resources) / uses)
        )

    def rank(self, query: Query) -> Iterator[Suggestion]:
        rows = {tag: self.shares[tag] for tag in self.tags.find_known(query.tags)}
        scores = np.zeros(len(self.tags))
        for neighbour_ids, shares in rows.values():
            np.add.at(scores, neighbour_ids, shares)
        scores *= self.rarity
        scores[self.tags.find_known(query.excluded)] = 0
        ids = (scores > 0).nonzero()[0]
        ids = ids[
            ranking.find_top_indices(scores[ids], ranking.get_ranking_depth(query, self.options.k))
        ]

        def explain_tag(tag: int) -> str:
            support, tag_id = [], np.int32(tag)
            for input_tag, (neighbour_ids, shares) in rows.items():
                index = neighbour_ids.searchsorted(tag_id)
                if index < len(neighbour_ids) and neighbour_ids[index] == tag:
                    support.append((-shares[index], input_tag))
            return explanations.format_cooccurrence(
                [self.tags[input_tag] for _, input_tag in sorted(support)[:2]]
            )

        for position, tag in enumerate(ids.tolist()):
            chosen = position < self.options.k
            yield Suggestion(self.tags[tag], float(scores[tag]), explain_tag(tag), chosen)
