"""Per-case metrics. A report gives their means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recommender.evaluation.settings import Convention
from recommender.folksonomy import Folksonomy
from recommender.structures import UNKNOWN, Bools, Floats, Ints, find_distinct_pairs, pack_pairs

F1_RANK, MAX_RANK = 5, 10
_RANKS = np.arange(1, MAX_RANK + 1)
_DISCOUNTS = 1 / np.log2(_RANKS + 1)


class HitCounts(NamedTuple):
    """The numbers of suggested, correct and relevant tags in each case."""

    sizes: Ints
    hits: Ints
    relevant_counts: Ints

    @classmethod
    def concatenate(cls, parts: Sequence[HitCounts]) -> HitCounts:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def precision(self) -> Floats:
        return self.hits / np.maximum(self.sizes, 1)

    @property
    def recall(self) -> Floats:
        return self.hits / self.relevant_counts

    @property
    def f(self) -> Floats:
        return 2 * self.hits / (self.sizes + self.relevant_counts)


def compute_ranking_metrics(
    hits: Bools, relevant_counts: Ints, convention: Convention
) -> dict[str, Floats]:
    """Return F1@5, MRR@10, MAP@10 and nDCG@10. `hits` has a row per case and a column per rank."""
    top_counts = HitCounts(
        np.full(len(hits), F1_RANK), hits[:, :F1_RANK].sum(axis=1), relevant_counts
    )
    if convention == "tagrec":
        f1, mrr, ideal_sizes = (
            _linearize_f1_of_means(top_counts),
            (hits / _RANKS).sum(axis=1) / relevant_counts,
            relevant_counts,
        )
    else:
        f1, mrr, ideal_sizes = (
            top_counts.f,
            (hits / _RANKS).max(axis=1),
            np.minimum(relevant_counts, MAX_RANK),
        )
    ideal_gains = (1 / np.log2(np.arange(ideal_sizes.max()) + 2)).cumsum()
    return {
        "f1": f1,
        "mrr": mrr,
        "map": (hits * hits.cumsum(axis=1) / _RANKS).sum(axis=1) / ideal_sizes,
        "ndcg": (hits * _DISCOUNTS).sum(axis=1) / ideal_gains[ideal_sizes - 1],
    }


def compute_inverse_popularity(
    tag_ids: Ints, sizes: Ints, resources: Ints, train: Folksonomy, convention: Convention
) -> Floats:
    """Return AIP@10: how rarely each resource has the suggested tags. An empty list scores 0."""
    resource_ids = train.resource_ids.repeat(train.sizes)
    training_pairs, suggested_pairs = (
        np.sort(pack_pairs(resource_ids, train.tag_ids)),
        pack_pairs(resources[:, None], tag_ids),
    )
    use_counts = training_pairs.searchsorted(
        suggested_pairs, "right"
    ) - training_pairs.searchsorted(suggested_pairs)

    # TagRec divides by the resource's distinct tags, and the textbook by its posts.
    is_tagrec = convention == "tagrec"
    counted_resources = (
        find_distinct_pairs(resource_ids, train.tag_ids)[0] if is_tagrec else train.resource_ids
    )
    totals = np.bincount(counted_resources, minlength=len(train.resources))[resources]
    is_listed = sizes[:, None] >= _RANKS
    novelty = np.log((totals[:, None] + 1) / (use_counts + 1))
    weights = is_listed * _DISCOUNTS
    mean = (novelty * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)

    normalizers = novelty.max(1, where=is_listed, initial=0) if is_tagrec else np.log(totals + 1)
    scores = np.divide(mean, normalizers, out=(mean < 0).astype(np.float64), where=normalizers > 0)
    return np.where(resources == UNKNOWN, sizes > 0, scores)


def _linearize_f1_of_means(counts: HitCounts) -> Floats:
    """Return the first-order terms of the F1 of mean precision and mean recall, one per case.

    Their mean is exactly that F1, and their variance gives its interval.
    """
    precision, recall = counts.precision.mean(), counts.recall.mean()
    scale = 2 / ((precision + recall) ** 2 or 1)
    terms: Floats = scale * (recall**2 * counts.precision + precision**2 * counts.recall)
    return terms
