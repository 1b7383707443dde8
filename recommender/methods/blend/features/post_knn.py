"""Votes of the posts that are nearest to the query in tags and title."""

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import EMPTY_SLOT, RaggedArray, find_slot, find_top_indices
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.features.tag_cooccurrence import (
    TagCooccurrence,
    explain_frequent_pair,
)
from recommender.methods.blend.inverted_index import QueryTerms, compute_similarity
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.tagger_influence import limit_votes
from recommender.structures import UNKNOWN, Floats, Ints

MAX_POSTINGS = 1500  # read for the input tags, and again for the title
NEIGHBOUR_COUNT = 100
POST_SLOT_COUNT = 8192
# The columns of the neighbours' votes.
SHARP, BROAD, BY_TAGS, BY_TITLE, SUPERSET, DUPLICATE = range(6)
TITLE_WEIGHT = 0.6
SIMILAR_ITEMS_REASON = "on similar items"


class PostKnn(FeatureGroup):
    option_name = "similar"
    schema = FeatureSchema(
        candidate=(
            "sharp_vote",  # dominated by the nearest posts
            "broad_vote",
            "tag_vote",
            "title_vote",
            "user_count",
            "max_tag_similarity",  # among the posts that have the tag
            "max_title_similarity",
            "max_similarity",
            "superset_share",  # among the posts that have every input tag
            "duplicate_probability",  # that the query repeats a post that has the tag
        ),
        query=(
            "nearest_tag_similarity",
            "nearest_title_similarity",
            "superset_count",
            "extra_tag_count",  # the neighbours' tags per post, minus the input tags
        ),
    )

    def applies_to(self, context: QueryContext) -> bool:
        return len(context.query.input_tags) + len(context.query.title_terms.keys) > 0

    def generate_candidates(self, context: QueryContext) -> None:
        counts, terms = context.counts, (context.query.tag_terms, context.query.title_terms)
        neighbours = _find_nearest_posts(counts.index.postings, *terms)
        table = context.get_table(self.schema)
        _add_votes(context.candidates, table, counts.posts, neighbours, *terms)

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = context.input_discount * 0.17 * rows["broad_vote"]
        if len(context.query.input_tags):
            scores += (
                0.02 * rows["tag_vote"] + 0.6 * rows["sharp_vote"] * rows["max_similarity"] ** 2
            )
        return scores

    def has_evidence(self, context: QueryContext) -> bool:
        return bool(context.query.tag_terms.post_counts.any()) or context.has_known_title_word

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        cooccurrence = context.get_table(TagCooccurrence.schema)[row]
        return explain_frequent_pair(cooccurrence, input_tags) or SIMILAR_ITEMS_REASON


@kernel()
def _find_nearest_posts(
    postings: RaggedArray, tag_terms: QueryTerms, title_terms: QueryTerms
) -> Ints:
    """Read the postings of rare terms first, and of frequent terms as `MAX_POSTINGS` allows."""
    slots = np.full(POST_SLOT_COUNT, EMPTY_SLOT, np.int32)
    post_indices = np.empty(POST_SLOT_COUNT, np.int32)
    posts, scores = np.empty(2 * MAX_POSTINGS, np.int32), np.zeros(2 * MAX_POSTINGS, np.float32)
    size = 0
    for terms, scale in ((tag_terms, 1.0), (title_terms, TITLE_WEIGHT)):
        budget, remaining_terms = MAX_POSTINGS, len(terms.term_ids)
        for index in find_top_indices(terms.weights, remaining_terms):
            count = min(int(terms.post_counts[index]), budget // remaining_terms)
            budget, remaining_terms = budget - count, remaining_terms - 1
            end = postings.offsets[terms.term_ids[index] + 1]
            for entry in range(end - 1, end - 1 - count, -1):
                post = postings.items[entry]
                slot = find_slot(slots, post)
                if slots[slot] == EMPTY_SLOT:
                    slots[slot], post_indices[slot], posts[size] = post, size, post
                    size += 1
                scores[post_indices[slot]] += scale * terms.weights[index]
    nearest = find_top_indices(scores[:size], min(size, NEIGHBOUR_COUNT))
    for index in range(len(nearest)):
        nearest[index] = posts[nearest[index]]
    return nearest


@kernel_helper
def _gather_rows(array: RaggedArray, rows: Ints) -> RaggedArray:
    """Copy scattered rows. Short loops let the CPU overlap their cache misses."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    for index, row in enumerate(rows):
        offsets[index + 1] = offsets[index] + array.offsets[row + 1] - array.offsets[row]
    items = np.empty(offsets[-1], np.int32)
    for index, row in enumerate(rows):
        for item in range(offsets[index], offsets[index + 1]):
            items[item] = array.offsets[row] + item - offsets[index]
    for item in range(len(items)):
        items[item] = array.items[items[item]]
    return RaggedArray(offsets, items)


@kernel()
def _add_votes(
    candidates: CandidateSet,
    table: FeatureTable,
    posts: PostArrays,
    neighbours: Ints,
    tag_terms: QueryTerms,
    title_terms: QueryTerms,
) -> None:
    query = table[QUERY_ROW]
    known_tag_count = 0
    for term in tag_terms.term_ids:
        known_tag_count += term != UNKNOWN
    tag_weight = 1.0 * (len(tag_terms.keys) > 0)
    title_weight = TITLE_WEIGHT * (len(title_terms.keys) > 0)
    tags, titles = _gather_rows(posts.tags, neighbours), _gather_rows(posts.title_terms, neighbours)
    votes, similarities = np.empty((len(neighbours), DUPLICATE + 1)), np.empty((len(neighbours), 3))
    for index in range(len(neighbours)):
        tag_similarity, shared_count = compute_similarity(tag_terms, tags, index)
        title_similarity, _ = compute_similarity(title_terms, titles, index)
        similarity = tag_weight * tag_similarity + title_weight * title_similarity
        similarity /= tag_weight + title_weight
        query.nearest_tag_similarity = max(query.nearest_tag_similarity, tag_similarity)
        query.nearest_title_similarity = max(query.nearest_title_similarity, title_similarity)
        size = tags.offsets[index + 1] - tags.offsets[index]
        is_superset = 0 < known_tag_count == shared_count < size
        # The probability of entering exactly the input tags, out of this post's.
        duplicate_vote = is_superset / size
        for drawn in range(shared_count * is_superset):
            duplicate_vote *= (drawn + 1) / (size - drawn)
        similarities[index, 0], similarities[index, 1] = tag_similarity, title_similarity
        similarities[index, 2] = similarity
        votes[index, SHARP], votes[index, BROAD] = similarity**8, similarity**2
        votes[index, BY_TAGS], votes[index, BY_TITLE] = tag_similarity**4, title_similarity**3
        votes[index, SUPERSET], votes[index, DUPLICATE] = is_superset, duplicate_vote

    is_first, totals = limit_votes(votes, neighbours, posts.users), np.zeros(DUPLICATE + 1)
    for index in range(len(neighbours)):
        for kind in range(len(totals)):
            totals[kind] += votes[index, kind]
        start, end = tags.offsets[index], tags.offsets[index + 1]
        query.extra_tag_count += votes[index, SHARP] * (end - start - len(tag_terms.keys))
        for item in range(start, end):
            row = table[add_candidate(candidates, tags.items[item])]
            row.sharp_vote += votes[index, SHARP]
            row.broad_vote += votes[index, BROAD]
            row.tag_vote += votes[index, BY_TAGS]
            row.title_vote += votes[index, BY_TITLE]
            row.superset_share += votes[index, SUPERSET]
            row.duplicate_probability += votes[index, DUPLICATE]
            row.user_count += is_first[index]
            row.max_tag_similarity = max(row.max_tag_similarity, similarities[index, 0])
            row.max_title_similarity = max(row.max_title_similarity, similarities[index, 1])
            row.max_similarity = max(row.max_similarity, similarities[index, 2])

    query.superset_count = totals[SUPERSET]
    query.extra_tag_count /= totals[SHARP] + 1e-20
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.sharp_vote /= totals[SHARP] + 1e-20
        row.broad_vote /= totals[BROAD] + 0.2
        row.tag_vote /= totals[BY_TAGS] + 0.01
        row.title_vote /= totals[BY_TITLE] + 0.01
        row.superset_share /= totals[SUPERSET] + 0.5
        row.duplicate_probability /= totals[DUPLICATE] + 1e-20
