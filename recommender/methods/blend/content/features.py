"""The content stage's candidates, their features, and the prior that its ranker corrects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recommender.embedding import Vectors
from recommender.encoders import ENCODERS
from recommender.methods.blend.arrays import find_top_indices
from recommender.methods.blend.candidates import FIRST_ROW, MAX_ROWS, CandidateSet, add_candidates
from recommender.methods.blend.content.classifier import LabelClassifier, LabelScores
from recommender.methods.blend.content.index import EmbeddingIndex
from recommender.methods.blend.content.labels import Labels
from recommender.methods.blend.content.votes import Votes, collect_votes
from recommender.methods.blend.features.base import QueryContext
from recommender.methods.blend.pre_ranker import MAX_TOP_CANDIDATES, MIN_SCORE
from recommender.methods.blend.query_encoding import QueryEncoder
from recommender.structures import (
    UNKNOWN,
    Bools,
    Floats,
    Ints,
    gather_row_indices,
    sum_by_index,
)

LABEL_COUNT = 30
NEIGHBOUR_COUNT = 20
LEADER_COUNT = 8
# By the position of a candidate and of a leading candidate.
IS_OTHER_LEADER = ~np.eye(MAX_ROWS, LEADER_COUNT, dtype=np.bool_)
IS_BETTER_LEADER = np.tri(MAX_ROWS, LEADER_COUNT, -1, np.bool_)
WEAK_TEXT_PROBABILITY, MIN_TEXT_DISCOUNT = 0.3, 0.3
MAX_SCORE = 0.98
# An unused subject loses up to this share of its prior, over this range of similarity between its
# text vector and that of a better candidate.
SYNONYM_DISCOUNT, SYNONYM_SIMILARITY_RANGE = 0.7, (0.4, 0.7)

# The sources of the prior, which are the rows of `ContentCandidates.source_scores`.
LABEL_SOURCE, COLLECTION_SOURCE, USER_SOURCE = range(3)

CANDIDATE_FEATURES = (
    "score",  # the prior; `Ranker` reads it from the first column
    "position",
    "text_probability",  # from the ranker that does not see the file
    "label_probability",
    "prior_probability",  # of the label, before the regression
    "residual",
    "zero_shot",
    "zero_shot_gap",  # to the best label
    "use_count",  # on embedded posts
    "tagger_count",
    "posts_per_tagger",
    "neighbour_vote",
    "neighbour_confidence",
    "neighbour_count",
    "user_vote",
    "user_confidence",
    "user_count",
    "redundancy",  # the highest text similarity to a better candidate
    "text_support",  # the text similarity to the leading candidates
    "cooccurrence_support",
)
QUERY_FEATURES = (
    "input_tag_count",
    "history_post_count",
    "max_score",
    "max_text_probability",
    "max_zero_shot",
    "nearest_similarity",
    "nearest_user_similarity",
)
FEATURE_NAMES = CANDIDATE_FEATURES + QUERY_FEATURES


class ContentQuery(NamedTuple):
    """A file, and the result of the stages that do not see it."""

    vector: Vectors
    context: QueryContext
    encoder: QueryEncoder
    text_tags: Ints
    text_probabilities: Floats
    history_ids: Ints  # the posts of `context.query.history` that have an embedding
    history_similarities: Floats  # the cosine of each with `vector`


class ContentCandidates(NamedTuple):
    tags: Ints
    features: Floats
    source_scores: Floats
    text_indices: Ints  # into `ContentQuery.text_tags`, or UNKNOWN


class _Evidence(NamedTuple):
    """All candidates. The arrays are by candidate row, except those of `label_scores`."""

    candidates: CandidateSet
    text_indices: Ints
    text_probabilities: Floats
    labels: Ints
    label_scores: LabelScores
    neighbour_votes: Votes
    user_votes: Votes
    nearest_similarity: float


@dataclass(frozen=True, eq=False)
class ContentExtractor:
    encoder_id: str
    index: EmbeddingIndex
    is_counted: Bools  # by row of `index`
    labels: Labels
    classifier: LabelClassifier

    def extract_candidates(self, query: ContentQuery) -> ContentCandidates:
        """Return the candidates with the highest prior."""
        evidence = self._generate_candidates(query)
        source_scores, priors = self._compute_priors(query, evidence)
        excluded_rows = evidence.candidates.row_by_tag[query.context.query.excluded_tags]
        count = MAX_TOP_CANDIDATES + int(np.count_nonzero(excluded_rows >= FIRST_ROW))
        rows = FIRST_ROW + find_top_indices(priors[FIRST_ROW:], count)
        return ContentCandidates(
            tags=evidence.candidates.tag_by_row[rows],
            features=self._compute_features(query, evidence, rows, priors[rows]),
            source_scores=source_scores.take(rows, axis=1),
            text_indices=evidence.text_indices[rows],
        )

    def _generate_candidates(self, query: ContentQuery) -> _Evidence:
        index, vector, encoded = self.index, query.vector, query.context.query
        candidates = CandidateSet.create(encoded.tag_count + LABEL_COUNT, encoded.input_tags)
        text_rows = add_candidates(candidates, query.text_tags)

        landmark_similarities = index.compute_similarities(vector, index.landmarks)
        scores = self.classifier.score_labels(
            self.labels, vector - index.mean, landmark_similarities
        )
        top_labels = find_top_indices(scores.probabilities, LABEL_COUNT)
        top_labels = top_labels[scores.probabilities[top_labels] > MIN_SCORE]
        label_rows = add_candidates(candidates, self.labels.encode(top_labels, query.encoder))

        midpoint = ENCODERS[self.encoder_id].same_subject_similarity
        nearest = find_top_indices(query.history_similarities, NEIGHBOUR_COUNT)
        post_ids, cosines = query.history_ids[nearest], query.history_similarities[nearest]
        user_votes = collect_votes(
            candidates, encoded.history.posts.tags, post_ids, cosines, midpoint
        )

        nearby_rows = index.list_nearby_rows(landmark_similarities)
        rows, similarities = index.select_nearest(
            vector, nearby_rows[self.is_counted[nearby_rows]], NEIGHBOUR_COUNT
        )
        post_ids, cosines = index.post_ids[rows], index.vectors.multiply(vector, rows)
        neighbour_votes = collect_votes(
            candidates, query.context.counts.posts.tags, post_ids, cosines, midpoint
        )

        text_indices, labels = np.full((2, candidates.rows.stop), UNKNOWN, np.int32)
        text_indices[text_rows] = np.arange(len(text_rows))
        labels[FIRST_ROW:] = self.labels.find_tags(candidates.tags)
        labels[label_rows] = top_labels
        text_probabilities = np.zeros(len(labels), np.float32)
        text_probabilities[text_rows] = query.text_probabilities
        return _Evidence(
            candidates=candidates,
            text_indices=text_indices,
            text_probabilities=text_probabilities,
            labels=labels,
            label_scores=scores,
            neighbour_votes=neighbour_votes,
            user_votes=user_votes,
            nearest_similarity=similarities.item(0) if len(rows) else 0,
        )

    def _compute_priors(self, query: ContentQuery, evidence: _Evidence) -> tuple[Floats, Floats]:
        """Return the probability by source and by candidate row, and their combination."""
        labels, end = evidence.labels, len(evidence.labels)
        neighbours, user = evidence.neighbour_votes, evidence.user_votes
        sources = np.empty((3, end), np.float32)
        sources[LABEL_SOURCE] = evidence.label_scores.probabilities[labels]
        sources[COLLECTION_SOURCE] = neighbours.share[:end] * neighbours.confidence[:end]
        # The regression is more accurate than the votes, except for a tag with few uses.
        sources[COLLECTION_SOURCE] /= np.maximum(self.classifier.counts[labels], 1)
        sources[:USER_SOURCE] *= query.context.input_discount
        sources[USER_SOURCE] = user.share[:end] * user.confidence[:end]
        is_unlike_earlier_uses = (user.post_count[:end] > 0) & (user.confidence[:end] < 0.1)
        text_scores = evidence.text_probabilities * (1 - 0.5 * is_unlike_earlier_uses)
        # A weak guess without the file is mostly popularity, which a label's score includes.
        discounts = (text_scores / WEAK_TEXT_PROBABILITY).clip(MIN_TEXT_DISCOUNT, 1)
        text_scores = np.where(labels == UNKNOWN, text_scores, discounts * text_scores)
        return sources, _combine_probabilities(text_scores, sources.max(axis=0))

    def _compute_features(
        self, query: ContentQuery, evidence: _Evidence, rows: Ints, priors: Floats
    ) -> Floats:
        """`rows` must be in descending order of `priors`."""
        features = np.empty((len(rows), len(FEATURE_NAMES)), np.float32)
        if not len(rows):
            return features
        encoded, counts, scores = query.context.query, query.context.counts, evidence.label_scores
        tags, labels = evidence.candidates.tag_by_row[rows], evidence.labels[rows]
        tagger_counts = counts.tag_tagger_counts.take(tags, mode="clip")
        post_counts = counts.tag_post_counts.take(tags, mode="clip")
        zero_shot, max_zero_shot = scores.zero_shot[labels], scores.zero_shot.max()
        similarities = self.labels.compare_texts(labels, labels[:LEADER_COUNT])
        similarities *= IS_OTHER_LEADER[: len(rows), : len(rows)]
        redundancy = (similarities * IS_BETTER_LEADER[: len(rows), : len(rows)]).max(axis=1)
        is_unused = (tagger_counts == 0) & (evidence.text_indices[rows] == UNKNOWN)
        discounts = np.interp(redundancy, SYNONYM_SIMILARITY_RANGE, (0, SYNONYM_DISCOUNT))
        cooccurrence = _sum_cooccurrence(query, evidence.candidates, tags, priors)
        columns = {
            "score": priors * (1 - is_unused * discounts),
            "position": np.arange(len(rows)),
            "text_probability": evidence.text_probabilities[rows],
            "label_probability": scores.probabilities[labels],
            "prior_probability": scores.priors[labels],
            "residual": scores.residuals[labels],
            "zero_shot": zero_shot,
            "zero_shot_gap": (max_zero_shot + 1e-3 - zero_shot) * (zero_shot != 0),
            "use_count": self.classifier.counts[labels],
            "tagger_count": tagger_counts,
            "posts_per_tagger": post_counts / np.maximum(tagger_counts, 1),
            "neighbour_vote": evidence.neighbour_votes.share[rows],
            "neighbour_confidence": evidence.neighbour_votes.confidence[rows],
            "neighbour_count": evidence.neighbour_votes.post_count[rows],
            "user_vote": evidence.user_votes.share[rows],
            "user_confidence": evidence.user_votes.confidence[rows],
            "user_count": evidence.user_votes.post_count[rows],
            "redundancy": redundancy,
            "text_support": similarities @ priors[:LEADER_COUNT],
            "cooccurrence_support": cooccurrence[rows],
            "input_tag_count": len(encoded.input_tags),
            "history_post_count": len(encoded.history.post_ids),
            "max_score": priors[0],
            "max_text_probability": query.text_probabilities.max(initial=0),
            "max_zero_shot": max_zero_shot,
            "nearest_similarity": evidence.nearest_similarity,
            "nearest_user_similarity": query.history_similarities.max(initial=0),
        }
        for column, name in enumerate(FEATURE_NAMES):
            features[:, column] = columns[name]
        return features


def _sum_cooccurrence(
    query: ContentQuery, candidates: CandidateSet, tags: Ints, priors: Floats
) -> Floats:
    """Return, by candidate row, P(tag | leading tag) weighted by the leading tags' `priors`."""
    cooccurrence = query.context.counts.cooccurrence
    leaders = np.flatnonzero(tags[:LEADER_COUNT] < query.context.counts.index.tag_count)
    entries, sizes = gather_row_indices(cooccurrence.offsets, tags[leaders])
    weights = priors[leaders].repeat(sizes) * cooccurrence.normalized_probabilities[entries]
    return sum_by_index(candidates.row_by_tag[cooccurrence.tags[entries]], weights, MAX_ROWS)


def _combine_probabilities(first: Floats, second: Floats) -> Floats:
    """Return the mean of the maximum and the noisy OR, since the two are partly dependent."""
    larger, smaller = np.maximum(first, second), np.minimum(first, second)
    combined: Floats = larger + 0.5 * smaller * (1 - larger)
    return combined.clip(MIN_SCORE, MAX_SCORE).astype(np.float32)
