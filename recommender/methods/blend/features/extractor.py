"""Runs the feature groups. Training and serving both go through `FeatureExtractor`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.methods.blend import pre_ranker
from recommender.methods.blend.candidates import MAX_ROWS, QUERY_ROW
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.features.base import QueryContext, TopCandidates
from recommender.methods.blend.features.registry import FeatureGroups
from recommender.methods.blend.query_encoding import EncodedQuery, QueryEncoder
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.vocabulary import Vocabulary
from recommender.structures import Bools, Floats


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """Everything that blend counts from posts, as opposed to what it trains."""

    vocabulary: Vocabulary
    counts: SharedCounts
    groups: FeatureGroups

    @classmethod
    def fit(cls, corpus: Corpus, without: Collection[str] = (), mask: Bools | None = None) -> Self:
        """Count the posts under `mask`, or all posts, for the groups not named in `without`."""
        if mask is None:
            mask = np.ones(len(corpus), np.bool_)
        counts = SharedCounts.from_corpus(corpus, mask)
        return cls(corpus.vocabulary, counts, FeatureGroups.fit(corpus, mask, counts, without))

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns of the matrix that `compute_features` returns."""
        return pre_ranker.FEATURE_NAMES + tuple(
            f"{group_name}.{feature}"
            for group_name, group in self.groups.items()
            for feature in group.schema.features
        )

    def create_encoder(self) -> QueryEncoder:
        return QueryEncoder(self.vocabulary, self.counts)

    def generate_candidates(self, query: EncodedQuery, *, all_groups: bool = False) -> QueryContext:
        """Collect the candidates of the groups that apply to `query`, or of `all_groups`."""
        context = QueryContext(query, self.vocabulary, self.counts)
        for _, group in self.groups.items():
            if all_groups or group.applies_to(context):
                group.generate_candidates(context)
                context.groups.append(group)
        return context

    def compute_features(self, context: QueryContext, top: TopCandidates) -> Floats:
        """Return a float32 matrix with a row for each top candidate."""
        blocks = [pre_ranker.compute_features(context, top)]
        for _, group in self.groups.items():
            schema = group.schema
            if group in context.groups:
                group.compute_features(context, top)
                table = context.get_table(schema).view(np.float32).reshape(MAX_ROWS, -1)
                block = table.take(top.rows, axis=0)[:, : len(schema.features)]
                query_columns = slice(len(schema.candidate), len(schema.features))
                block[:, query_columns] = table[QUERY_ROW, query_columns]
            else:
                block = np.zeros((len(top.rows), len(schema.features)), np.float32)
            blocks.append(block)
        return np.concatenate(blocks, axis=1)
