"""How often, how widely and how recently a tag is used. This group is plain NumPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.methods.blend.candidates import add_candidates
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.tagger_influence import compute_normalized_weights
from recommender.structures import Bools, Floats, Ints, pack_pairs, unpack_pairs

POPULAR_TAG_COUNT = 30  # These are candidates for every query.


@dataclass(frozen=True, eq=False)
class Popularity(FeatureGroup):
    option_name = "popularity"
    schema = FeatureSchema(
        candidate=(
            "normalized_share",  # user-normalized
            "recent_share",
            "tagger_count",
            "posts_per_tagger",
            "posts_per_resource",
            "in_title_rate",  # the share of its posts whose title contains it
            "mean_inverse_post_size",
            "resource_repeat_rate",  # P(another post on the same resource has it too)
            "tagger_repeat_rate",  # P(another post by the same tagger has it too)
        )
    )

    popular_tags: Ints
    tag_features: Floats  # by tag and feature; the last row is for tags outside the vocabulary

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        posts, size, post_count = corpus.posts, corpus.tag_count + 1, mask.sum()
        is_counted = mask[posts.tags.row_indices]
        tags, tag_posts = posts.tags.items[is_counted], posts.tags.row_indices[is_counted]
        post_weights = compute_normalized_weights(corpus.count_tagger_posts(mask))
        weights = post_weights[tag_posts]
        recency = post_weights * np.exp(10 * (mask.cumsum() - post_count) / (post_count + 1))

        def compute_smoothed_mean(values: Floats | Bools) -> Floats:
            totals = np.bincount(tags, weights * values, size) + values.sum() / max(len(values), 1)
            means: Floats = totals / (np.bincount(tags, weights, size) + 1)
            return means

        def compute_repeat_rate(owners: Ints, discount: float) -> Floats:
            pairs, pair_counts = np.unique(pack_pairs(owners[tag_posts], tags), return_counts=True)
            pair_owners, pair_tags = unpack_pairs(pairs)
            owner_posts = np.bincount(owners, mask)[pair_owners]
            pair_weights = pair_counts * owner_posts**-discount
            repeats = np.bincount(pair_tags, pair_weights * (pair_counts - 1), size)
            trials = np.bincount(pair_tags, pair_weights * (owner_posts - 1), size)
            return (repeats + 0.2) / (trials + 1.5)

        tag_counts, shares = np.bincount(tags, minlength=size), counts.tag_normalized_shares
        columns = {
            "normalized_share": shares,
            "recent_share": np.bincount(tags, recency[tag_posts], size) / (recency[mask].sum() + 1),
            "tagger_count": counts.tag_tagger_counts,
            "posts_per_tagger": tag_counts / counts.tag_tagger_counts.clip(1),
            "posts_per_resource": tag_counts / counts.tag_resource_counts.clip(1),
            "in_title_rate": compute_smoothed_mean(posts.is_in_title[is_counted]),
            "mean_inverse_post_size": compute_smoothed_mean(1 / posts.tags.row_lengths[tag_posts]),
            "resource_repeat_rate": compute_repeat_rate(posts.resources, 0),
            "tagger_repeat_rate": compute_repeat_rate(corpus.taggers, 1.5),
        }
        features = np.stack([columns[name] for name in cls.schema.features], 1, dtype=np.float32)
        features[tag_counts == 0] = 0
        popular_tags = np.argsort(-shares, kind="stable")[:POPULAR_TAG_COUNT]
        return cls(popular_tags[tag_counts[popular_tags] > 0], features)

    def generate_candidates(self, context: QueryContext) -> None:
        add_candidates(context.candidates, self.popular_tags)

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        shares = context.counts.tag_normalized_shares.take(context.candidates.tags, mode="clip")
        return context.input_discount * 0.04 * shares

    def has_evidence(self, context: QueryContext) -> bool:
        return False

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        features = self.tag_features.take(top.tags, axis=0, mode="clip")
        context.get_table(self.schema).put(top.rows, features.view(self.schema.dtype))
