"""Tags predicted from the tf-idf vector of the title and the description.

The predictors are a sparse linear regression, each term's most probable tags, and the votes of
the nearest posts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender import explanations
from recommender.compilation import kernel
from recommender.methods.blend.arrays import (
    EMPTY_SLOT,
    RaggedArray,
    find_slot,
    find_top_indices,
    freeze_arrays,
)
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.cooccurrence import Cooccurrence
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.description_corpus import (
    MAX_VECTOR_TERMS,
    TITLE_TERM_COUNT,
    DescriptionVectors,
    weigh_terms,
)
from recommender.methods.blend.descriptions import Document
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.tagger_influence import filter_postings, limit_postings, limit_votes
from recommender.structures import Bools, Floats, Ints

LEARNING_RATES = 0.3, 0.2, 0.1  # one for each epoch
MAX_PREDICTED_TAGS = 80
MAX_POSTINGS_PER_TERM, MAX_POSTINGS = 400, 4000
NEIGHBOUR_COUNT = 50
POST_SLOT_COUNT = 8192
# A term is evidence if its inverse document frequency is at least this, unlike "the".
MIN_INFORMATIVE_IDF = 1.0


@dataclass(frozen=True, eq=False)
class DescriptionSimilarity(FeatureGroup):
    option_name = "description"
    schema = FeatureSchema(
        candidate=(
            "regression",
            "mean_probability",  # P(tag | term), user-normalized
            "max_probability",
            "mean_log_lift",
            "sharp_vote",  # dominated by the nearest posts
            "broad_vote",
            "max_similarity",  # among the neighbours that have the tag
            "user_count",
        ),
        query=("nearest_similarity", "neighbour_tag_count", "max_idf"),
    )

    terms: Ints  # sorted hashes
    idf: Floats  # 0 for a term that fewer than two counted posts have
    postings: RaggedArray
    posting_values: Floats
    cooccurrence: Cooccurrence
    coefficients: Floats  # of the regression, for each entry of `cooccurrence`

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        documents = corpus.compute_once(DescriptionVectors.from_corpus)
        posting_weights, is_kept = limit_postings(documents.postings, corpus.taggers, mask)
        postings = filter_postings(documents.postings, is_kept)
        cooccurrence = Cooccurrence.from_postings(corpus.posts, postings, corpus.tag_count)
        step_weights = np.empty_like(posting_weights)
        step_weights[documents.posting_entries] = posting_weights
        post_ids = np.flatnonzero(mask & (documents.vectors.row_lengths > 0))
        coefficients = _fit_regression(
            np.random.default_rng(0).permutation(post_ids),
            documents.vectors,
            documents.values,
            step_weights,
            corpus.posts.tags,
            cooccurrence,
            corpus.tag_count,
        )
        ends = postings.offsets[postings.row_indices + 1]
        is_latest = ends - np.arange(len(ends)) <= MAX_POSTINGS_PER_TERM
        return cls(
            terms=documents.terms,
            idf=freeze_arrays(documents.idf * (postings.row_lengths > 1)),
            postings=filter_postings(postings, is_latest),
            posting_values=freeze_arrays(
                documents.values[documents.posting_entries[is_kept][is_latest]]
            ),
            cooccurrence=cooccurrence,
            coefficients=freeze_arrays(coefficients),
        )

    def applies_to(self, context: QueryContext) -> bool:
        return context.query.document is not None

    def generate_candidates(self, context: QueryContext) -> None:
        assert context.query.document is not None
        candidates, counts = context.candidates, context.counts
        table = context.get_table(self.schema)
        term_ids, values = self._vectorize(context.query.document)
        table["max_idf"][QUERY_ROW] = self.idf[term_ids].max(initial=0)
        neighbours, similarities = _find_nearest_posts(
            self.postings, self.posting_values, term_ids, values
        )
        votes = np.column_stack((similarities**5, similarities**2))
        is_first = limit_votes(votes, neighbours, counts.posts.users)
        _add_votes(candidates, table, counts.posts.tags, neighbours, similarities, votes, is_first)
        _add_predictions(
            candidates,
            table,
            term_ids,
            values,
            self.cooccurrence,
            self.coefficients,
            counts.tag_normalized_shares,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = 0.3 * np.maximum(rows["regression"], 0) + 0.15 * rows["broad_vote"]
        return context.input_discount * scores

    def has_evidence(self, context: QueryContext) -> bool:
        return bool(context.get_table(self.schema)["max_idf"][QUERY_ROW] >= MIN_INFORMATIVE_IDF)

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return explanations.SIMILAR_DESCRIPTIONS

    def _vectorize(self, document: Document) -> tuple[Ints, Floats]:
        """Return the term ids and the values of a unit vector, by descending value."""
        title_terms = document.terms.get_row(0).repeat(TITLE_TERM_COUNT - 1)
        hashes = np.sort(np.concatenate((document.terms.items, title_terms)))
        term_ids, counts = _count_known_terms(self.terms, self.idf, hashes)
        weights = weigh_terms(counts, self.idf[term_ids])
        order = find_top_indices(weights, MAX_VECTOR_TERMS)
        weights = weights[order]
        return term_ids[order], weights / np.sqrt(weights @ weights)


@kernel()
def _count_known_terms(terms: Ints, idf: Floats, sorted_hashes: Ints) -> tuple[Ints, Floats]:
    term_ids = np.empty(len(sorted_hashes), np.int32)
    counts = np.zeros(len(sorted_hashes), np.float32)
    size = 0
    for term in sorted_hashes:
        if size and terms[term_ids[size - 1]] == term:
            counts[size - 1] += 1
            continue
        term_id = np.searchsorted(terms, term)
        if term_id < len(terms) and terms[term_id] == term and idf[term_id]:
            term_ids[size], counts[size] = term_id, 1
            size += 1
    return term_ids[:size], counts[:size]


@kernel()
def _fit_regression(
    post_ids: Ints,
    vectors: RaggedArray,
    values: Floats,
    step_weights: Floats,
    post_tags: RaggedArray,
    support: Cooccurrence,
    tag_count: int,
) -> Floats:
    """Minimize the squared error by SGD, with a coefficient for each entry of `support`."""
    coefficients, errors = np.zeros(len(support.tags), np.float32), np.zeros(tag_count, np.float32)
    offsets, tags = support.offsets, support.tags
    for learning_rate in LEARNING_RATES:
        for post in post_ids:
            items = range(vectors.offsets[post], vectors.offsets[post + 1])
            for item in items:
                for entry in range(offsets[vectors.items[item]], offsets[vectors.items[item] + 1]):
                    errors[tags[entry]] = 0
            for index in range(post_tags.offsets[post], post_tags.offsets[post + 1]):
                errors[post_tags.items[index]] = 1
            for item in items:
                for entry in range(offsets[vectors.items[item]], offsets[vectors.items[item] + 1]):
                    errors[tags[entry]] -= values[item] * coefficients[entry]
            for item in items:
                step = np.float32(learning_rate * values[item] * step_weights[item])
                for entry in range(offsets[vectors.items[item]], offsets[vectors.items[item] + 1]):
                    coefficients[entry] += step * errors[tags[entry]]
    return coefficients


@kernel()
def _add_predictions(
    candidates: CandidateSet,
    table: FeatureTable,
    term_ids: Ints,
    values: Floats,
    cooccurrence: Cooccurrence,
    coefficients: Floats,
    tag_shares: Floats,
) -> None:
    """Add the tags that the regression scores highest, then describe all candidates."""
    offsets, tags = cooccurrence.offsets, cooccurrence.tags
    capacity = 0
    for term in term_ids:
        capacity += offsets[term + 1] - offsets[term]
    positions = np.zeros(len(tag_shares), np.int16)  # by tag, 1 + its index in `seen_tags`
    seen_tags, scores, size = np.empty(capacity, np.int32), np.zeros(capacity, np.float32), 0
    for index, term in enumerate(term_ids):
        for entry in range(offsets[term], offsets[term + 1]):
            if not positions[tags[entry]]:
                positions[tags[entry]], seen_tags[size] = size + 1, tags[entry]
                size += 1
            scores[positions[tags[entry]] - 1] += values[index] * coefficients[entry]
    for index in find_top_indices(scores[:size], min(size, MAX_PREDICTED_TAGS)):
        add_candidate(candidates, seen_tags[index])
    for index, term in enumerate(term_ids):
        for entry in range(offsets[term], offsets[term + 1]):
            tag, probability = tags[entry], cooccurrence.normalized_probabilities[entry]
            if candidates.row_by_tag[tag] >= FIRST_ROW:
                row, weight = table[candidates.row_by_tag[tag]], values[index] ** 2
                row.regression = scores[positions[tag] - 1]
                row.mean_probability += weight * probability
                row.max_probability = max(row.max_probability, probability)
                row.mean_log_lift += weight * np.log(np.float32(1) + probability / tag_shares[tag])


@kernel()
def _find_nearest_posts(
    postings: RaggedArray, posting_values: Floats, term_ids: Ints, values: Floats
) -> tuple[Ints, Floats]:
    """Return posts and their cosines, from the first terms that `MAX_POSTINGS` allows."""
    slots = np.full(POST_SLOT_COUNT, EMPTY_SLOT, np.int32)
    post_indices = np.empty(POST_SLOT_COUNT, np.int32)
    posts, scores = np.empty(MAX_POSTINGS, np.int32), np.zeros(MAX_POSTINGS, np.float32)
    size, budget = 0, MAX_POSTINGS
    for index, term in enumerate(term_ids):
        end = postings.offsets[term + 1]
        start = max(postings.offsets[term], end - budget)
        budget -= end - start
        for entry in range(start, end):
            post = postings.items[entry]
            slot = find_slot(slots, post)
            if slots[slot] == EMPTY_SLOT:
                slots[slot], post_indices[slot], posts[size] = post, size, post
                size += 1
            scores[post_indices[slot]] += values[index] * posting_values[entry]
    nearest = find_top_indices(scores[:size], min(size, NEIGHBOUR_COUNT))
    similarities = np.empty(len(nearest))
    for index in range(len(nearest)):
        similarities[index], nearest[index] = scores[nearest[index]], posts[nearest[index]]
    return nearest, similarities


@kernel()
def _add_votes(
    candidates: CandidateSet,
    table: FeatureTable,
    post_tags: RaggedArray,
    neighbours: Ints,
    similarities: Floats,
    votes: Floats,
    is_first: Bools,
) -> None:
    query, sharp_total, broad_total = table[QUERY_ROW], 1e-4, 0.1
    for index in range(len(neighbours)):
        sharp_total, broad_total = sharp_total + votes[index, 0], broad_total + votes[index, 1]
    for index, post in enumerate(neighbours):
        start, end = post_tags.offsets[post], post_tags.offsets[post + 1]
        query.nearest_similarity = max(query.nearest_similarity, similarities[index])
        query.neighbour_tag_count += votes[index, 1] / broad_total * (end - start)
        for item in range(start, end):
            row = table[add_candidate(candidates, post_tags.items[item])]
            row.sharp_vote += votes[index, 0] / sharp_total
            row.broad_vote += votes[index, 1] / broad_total
            row.max_similarity = max(row.max_similarity, similarities[index])
            row.user_count += is_first[index]
