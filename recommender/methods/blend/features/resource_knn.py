"""Tags of the resources whose profile is nearest to this resource's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import (
    EMPTY_SLOT,
    RaggedArray,
    find_slot,
    find_top_indices,
    get_row_tail,
)
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cross_post_cooccurrence import CrossPostCooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.features.post_knn import SIMILAR_ITEMS_REASON
from recommender.methods.blend.features.resource_tags import ResourceTags, has_resource_profile
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.sparse_counter import SparseCounter, count_post_tags
from recommender.structures import UNKNOWN, Bools, Floats, Ints

MAX_POSTS_PER_RESOURCE, MAX_POSTINGS_PER_TAG = 20, 200  # the latest
MAX_PROFILE_TAGS = 15
NEIGHBOUR_COUNT = 30
SLOT_COUNT = 8192


@dataclass(frozen=True, eq=False)
class ResourceKnn(FeatureGroup):
    option_name = "resource"
    schema = FeatureSchema(
        candidate=(
            "vote",
            "max_similarity",  # among the neighbours that have the tag
            "cross_post_weight",  # how often it accompanies the profile's tags on other resources
            "cross_post_idf_weight",
            "profile_similarity",  # between this resource and the mean resource with the tag
        ),
        query=("nearest_similarity",),
    )

    resource_cooccurrence: CrossPostCooccurrence

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        resources = corpus.posts.resources
        return cls(CrossPostCooccurrence.from_counts(counts, resources, counts.posts_by_resource))

    def applies_to(self, context: QueryContext) -> bool:
        return has_resource_profile(context)

    def generate_candidates(self, context: QueryContext) -> None:
        candidates, counts, query = context.candidates, context.counts, context.query
        table, profile = context.get_table(self.schema), context.get_table(ResourceTags.schema)
        weights = profile["profile_weight"][candidates.rows].copy()
        tag_count = min(int(np.count_nonzero(weights)), MAX_PROFILE_TAGS)
        top_rows = find_top_indices(weights, tag_count) + FIRST_ROW
        _add_cross_post_tags(
            candidates, table, profile, top_rows, self.resource_cooccurrence, counts.tag_idf
        )
        neighbours = _find_nearest_resources(
            candidates.tag_by_row[top_rows],
            weights[top_rows - FIRST_ROW],
            counts.index.postings,
            counts.posts.resources,
            counts.posts_by_resource.offsets,
            counts.tag_idf,
        )
        _add_votes(
            candidates,
            table,
            profile,
            neighbours[neighbours != query.resource],
            counts.posts,
            counts.posts_by_resource,
            counts.tag_idf,
            SparseCounter.create(query.tag_count),
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        votes: Floats = context.get_candidate_rows(self.schema)["vote"]
        return context.input_discount * 0.15 * votes

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        _compute_profile_similarity(
            context.candidates,
            context.get_table(self.schema),
            context.get_table(ResourceTags.schema),
            top.rows,
            self.resource_cooccurrence,
            context.counts.tag_idf,
        )

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return SIMILAR_ITEMS_REASON


@kernel_helper
def compare_with_profile(
    candidates: CandidateSet,
    profile: FeatureTable,
    tag_idf: Floats,
    counter: SparseCounter,
    tags: Ints,
) -> tuple[float, float]:
    """Weigh the counted `tags` like a profile. Return the dot product and their squared norm."""
    product = squared_norm = 0.0
    for tag in tags:
        weight = np.sqrt(np.float32(counter.counts[tag])) * tag_idf[tag]
        squared_norm += weight**2
        product += weight * profile[candidates.row_by_tag[tag]].profile_weight
    return product, squared_norm


@kernel()
def _add_cross_post_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    profile: FeatureTable,
    top_rows: Ints,
    cooccurrence: CrossPostCooccurrence,
    tag_idf: Floats,
) -> None:
    """Add the tags that a second user gives where a first gave the profile's top tags."""
    share_total = idf_total = 0.01
    for index in top_rows:
        tag, share = candidates.tag_by_row[index], profile[index].post_share
        idf_share = share * tag_idf[tag] ** 2
        share_total, idf_total = share_total + share, idf_total + idf_share
        for entry in range(cooccurrence.offsets[tag], cooccurrence.offsets[tag + 1]):
            row = table[add_candidate(candidates, cooccurrence.tags[entry])]
            row.cross_post_weight += share * cooccurrence.weights[entry] ** 2
            row.cross_post_idf_weight += idf_share * cooccurrence.weights[entry] ** 2
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.cross_post_weight /= share_total
        row.cross_post_idf_weight /= idf_total


@kernel()
def _find_nearest_resources(
    tags: Ints,
    weights: Floats,
    postings: RaggedArray,
    post_resources: Ints,
    resource_offsets: Ints,
    tag_idf: Floats,
) -> Ints:
    """Return resources that have `tags`, by approximate similarity, including the query's own."""
    slots, indices = np.full(SLOT_COUNT, EMPTY_SLOT, np.int32), np.empty(SLOT_COUNT, np.int32)
    capacity = MAX_PROFILE_TAGS * MAX_POSTINGS_PER_TAG
    resources, scores, size = np.empty(capacity, np.int32), np.zeros(capacity, np.float32), 0
    for index, tag in enumerate(tags):
        for post in get_row_tail(postings, tag, MAX_POSTINGS_PER_TAG):
            resource = post_resources[post]
            slot = find_slot(slots, resource)
            if slots[slot] == EMPTY_SLOT:
                slots[slot], indices[slot], resources[size] = resource, size, resource
                size += 1
            scores[indices[slot]] += weights[index] * tag_idf[tag]
    for index in range(size):
        post_count = resource_offsets[resources[index] + 1] - resource_offsets[resources[index]]
        scores[index] /= (post_count + 1) ** 0.75
    nearest = find_top_indices(scores[:size], NEIGHBOUR_COUNT + 1)
    for index in range(len(nearest)):
        nearest[index] = resources[nearest[index]]
    return nearest


@kernel()
def _add_votes(
    candidates: CandidateSet,
    table: FeatureTable,
    profile: FeatureTable,
    neighbours: Ints,
    posts: PostArrays,
    posts_by_resource: RaggedArray,
    tag_idf: Floats,
    counter: SparseCounter,
) -> None:
    query, vote_total = table[QUERY_ROW], 0.0
    for resource in neighbours:
        post_ids = get_row_tail(posts_by_resource, resource, MAX_POSTS_PER_RESOURCE)
        tags, post_count = count_post_tags(counter, posts, post_ids, UNKNOWN, UNKNOWN)
        product, squared_norm = compare_with_profile(candidates, profile, tag_idf, counter, tags)
        similarity = product / np.sqrt(squared_norm + 1e-9)
        vote = similarity**3 * post_count / (post_count + 2)
        vote_total += vote
        query.nearest_similarity = max(query.nearest_similarity, similarity)
        for tag in tags:
            row = table[add_candidate(candidates, tag)]
            row.vote += vote * counter.counts[tag] / (post_count + 1)
            row.max_similarity = max(row.max_similarity, similarity)
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.vote /= vote_total + 0.001


@kernel()
def _compute_profile_similarity(
    candidates: CandidateSet,
    table: FeatureTable,
    profile: FeatureTable,
    top_rows: Ints,
    cooccurrence: CrossPostCooccurrence,
    tag_idf: Floats,
) -> None:
    for index in top_rows:
        tag, product, squared_norm = candidates.tag_by_row[index], 0.0, 1e-9
        if tag < len(cooccurrence.offsets) - 1:
            for entry in range(cooccurrence.offsets[tag], cooccurrence.offsets[tag + 1]):
                other = cooccurrence.tags[entry]
                weight = cooccurrence.weights[entry] * tag_idf[other]
                squared_norm += weight**2
                product += weight * profile[candidates.row_by_tag[other]].profile_weight
        table[index].profile_similarity = product / np.sqrt(squared_norm)
