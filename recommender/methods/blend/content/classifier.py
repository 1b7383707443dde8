"""A probability for every label: a zero-shot prior, corrected by kernel ridge regression.

The regression fits the prior's residuals. So a label is scored by its name and its popularity where
the collection has no similar file, and by the collection's own use of it where it has.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recommender.encoders.base import normalize_rows
from recommender.methods.blend.arrays import RaggedArray
from recommender.methods.blend.content.index import EmbeddingIndex
from recommender.methods.blend.content.labels import Labels
from recommender.methods.blend.content.quantization import QuantizedMatrix
from recommender.methods.blend.corpus import Corpus
from recommender.structures import (
    UNKNOWN,
    Bools,
    Floats,
    Ints,
    gather_row_indices,
    pack_pairs,
    sum_by_index,
    unpack_pairs,
)

MAX_TRAINING_ROWS = 8192
# The prior's log odds are ZERO_SHOT_SCALE * cosine + ZERO_SHOT_OFFSET + log(share of posts).
ZERO_SHOT_SCALE, ZERO_SHOT_OFFSET = 28.0, -0.9
ZERO_SHOT_STANDARD_DEVIATION = 0.04
POPULARITY_EXPONENT = 0.8
PSEUDO_COUNT, PSEUDO_COUNT_DECAY_POSTS = 0.3, 20
DEFAULT_POST_SIZE, POST_SIZE_PSEUDO_COUNT = 4, 5
INACTIVE_LOG_ODDS = -30
UNRELATED_KERNEL_VALUE = math.exp(-1)  # at a cosine of zero
RIDGE_PENALTY = 0.4
RESIDUAL_PSEUDO_COUNT = 10  # The first few posts must not overrule the prior.
RESIDUAL_GAIN = 6.5  # from a predicted residual to log odds
# The variance of a random effect for each tagger, which absorbs the tags that they give every file.
TAGGER_VARIANCE = 0.1
USE_COUNT_EXPONENT = 0.35
VARIANCE_PSEUDO_COUNT = 100


class LabelScores(NamedTuple):
    zero_shot: Floats  # the cosine with the text vector, or 0 without one
    priors: Floats
    residuals: Floats
    probabilities: Floats


class TrainingRows(NamedTuple):
    """A sample of the index, with everything about it that does not depend on a mask."""

    post_ids: Ints
    zero_shot: Floats  # by row and label
    slopes: Floats  # by label: the log odds for each unit of `zero_shot`
    targets: Bools  # by row and label
    features: Floats  # the Nyström features, by row
    feature_map: Floats  # from the kernel at the landmarks to `features`

    @classmethod
    def sample(cls, index: EmbeddingIndex, labels: Labels, post_tags: RaggedArray) -> Self:
        rows = np.linspace(0, len(index) - 1, min(len(index), MAX_TRAINING_ROWS)).astype(np.int64)
        centred = index.vectors.dequantize(rows) - index.mean
        zero_shot = np.zeros((len(rows), len(labels)), np.float32)
        text_vectors = labels.text_vectors.dequantize(slice(None))
        zero_shot[:, : len(text_vectors)] = centred @ text_vectors.T
        # A label whose cosines vary widely would otherwise lead too often.
        squares = (zero_shot**2).sum(axis=0) / np.float32(ZERO_SHOT_STANDARD_DEVIATION**2)
        variances = (squares + VARIANCE_PSEUDO_COUNT) / (len(rows) + VARIANCE_PSEUDO_COUNT)
        slopes = ZERO_SHOT_SCALE * variances**-0.25

        items, sizes = gather_row_indices(post_tags.offsets, index.post_ids[rows])
        assignment_labels = labels.find_tags(post_tags.items[items])
        targets = np.zeros((len(rows), len(labels)), np.bool_)
        targets[np.arange(len(rows)).repeat(sizes), assignment_labels] = (
            assignment_labels != UNKNOWN
        )

        landmarks = normalize_rows(index.vectors.dequantize(index.landmarks) - index.mean)
        eigenvalues, eigenvectors = np.linalg.eigh(apply_kernel(landmarks @ landmarks.T))
        feature_map = eigenvectors / np.sqrt(eigenvalues.clip(1e-2))
        features = apply_kernel(normalize_rows(centred) @ landmarks.T) @ feature_map
        return cls(index.post_ids[rows], zero_shot, slopes, targets, features, feature_map)


@dataclass(frozen=True, eq=False)
class LabelClassifier:
    counts: Floats  # by label: its user-normalized uses on the embedded posts
    slopes: Floats  # by label
    biases: Floats  # by label
    weights: QuantizedMatrix  # by label and landmark
    # Most of the kernel is a constant. Its part is exact, which cuts the quantization error.
    residual_offsets: Floats

    @classmethod
    def fit(
        cls, corpus: Corpus, mask: Bools, index: EmbeddingIndex, labels: Labels, rows: TrainingRows
    ) -> Self:
        """Fit on the posts under `mask`. The others are held out."""
        is_embedded = index.mask_posts(len(corpus))
        counts = count_tag_uses(corpus, mask & is_embedded)[labels.tags]
        other_counts = count_tag_uses(corpus, mask & ~is_embedded)[labels.tags]
        post_sizes = corpus.posts.tags.row_lengths[mask & is_embedded]
        biases = _compute_biases(labels, counts, other_counts, post_sizes)

        is_included = mask[rows.post_ids]
        features = rows.features[is_included]
        priors = compute_sigmoid(rows.slopes * rows.zero_shot[is_included] + biases)
        weighted = _remove_tagger_effects(features, corpus.taggers[rows.post_ids[is_included]]).T
        gram = weighted @ features + RIDGE_PENALTY * np.eye(len(weighted), dtype=np.float32)
        projection = rows.feature_map @ np.linalg.solve(gram, weighted)
        weights = (rows.targets[is_included] - priors).T @ projection.T
        weights *= len(features) / (len(features) + RESIDUAL_PSEUDO_COUNT)
        return cls(
            counts=counts.astype(np.float32),
            slopes=rows.slopes,
            biases=biases,
            weights=QuantizedMatrix.from_rows(weights),
            residual_offsets=weights.sum(axis=1) * UNRELATED_KERNEL_VALUE,
        )

    def score_labels(
        self, labels: Labels, centred: Floats, landmark_similarities: Floats
    ) -> LabelScores:
        zero_shot, text_count = np.zeros(len(labels), np.float32), len(labels.text_vectors)
        zero_shot[:text_count] = labels.text_vectors.multiply(centred)
        kernel_excess = apply_kernel(landmark_similarities) - UNRELATED_KERNEL_VALUE
        residuals = self.weights.multiply(kernel_excess) + self.residual_offsets
        log_odds = self.slopes * zero_shot + self.biases
        priors = compute_sigmoid(log_odds)
        probabilities = np.maximum(priors + residuals, 0)
        # Adding the residual suits a label that its name misses; scaling the odds, one it finds.
        scaled = compute_sigmoid((log_odds + RESIDUAL_GAIN * residuals)[:text_count])
        probabilities[:text_count] = (probabilities[:text_count] + scaled) / 2
        return LabelScores(zero_shot, priors, residuals, probabilities)


def count_tag_uses(corpus: Corpus, mask: Bools) -> Floats:
    """Sum, over taggers, a root of their uses of each tag. The extra last item is 0."""
    tags, post_ids = corpus.posts.tags.items, corpus.posts.tags.row_indices
    pairs = pack_pairs(corpus.taggers[post_ids], tags)[mask[post_ids]]
    distinct_pairs, use_counts = np.unique(pairs, return_counts=True)
    _, pair_tags = unpack_pairs(distinct_pairs)
    return sum_by_index(pair_tags, use_counts**USE_COUNT_EXPONENT, corpus.tag_count + 1)


def apply_kernel(similarities: Floats) -> Floats:
    """Return the Gaussian kernel of unit vectors with these cosines."""
    kernel: Floats = np.exp(similarities - 1)
    return kernel


def compute_sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities


def _remove_tagger_effects(features: Floats, taggers: Ints) -> Floats:
    """Multiply by the inverse covariance of the errors, as in generalized least squares."""
    _, groups, post_counts = np.unique(taggers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(post_counts), features.shape[1]), np.float32)
    for group, row in zip(groups, features, strict=True):
        sums[group] += row
    sums /= (post_counts + RIDGE_PENALTY / TAGGER_VARIANCE)[:, None]
    return features - sums[groups]


def _compute_biases(
    labels: Labels, counts: Floats, other_counts: Floats, post_sizes: Ints
) -> Floats:
    """Return each label's log odds on a file that is unrelated to its name.

    `other_counts` are from the posts without such a file, which say less about what files show.
    """
    post_count, text_count = len(post_sizes), len(labels.text_vectors)
    pseudo_count = PSEUDO_COUNT / np.sqrt(1 + post_count / PSEUDO_COUNT_DECAY_POSTS)
    post_size = (post_sizes.sum() + POST_SIZE_PSEUDO_COUNT * DEFAULT_POST_SIZE) / (
        post_count + POST_SIZE_PSEUDO_COUNT
    )
    shares = counts / (counts.sum() + POST_SIZE_PSEUDO_COUNT * DEFAULT_POST_SIZE)
    if text_count:
        smoothed = counts + pseudo_count * (labels.subject_weights + np.log1p(other_counts))
        weights = smoothed[:text_count] ** POPULARITY_EXPONENT
        shares[:text_count] = np.exp(ZERO_SHOT_OFFSET) * weights / weights.sum()
    biases: Floats = np.log(post_size * shares + np.exp(INACTIVE_LOG_ODDS))
    return biases.astype(np.float32)
