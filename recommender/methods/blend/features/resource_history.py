"""The user's own posts on resources that other users tagged like this one."""

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.arrays import RaggedArray, get_row_tail
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.features.resource_knn import (
    MAX_POSTS_PER_RESOURCE,
    compare_with_profile,
)
from recommender.methods.blend.features.resource_tags import ResourceTags, has_resource_profile
from recommender.methods.blend.features.user_history import explain_earlier_use
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.sparse_counter import SparseCounter, count_post_tags
from recommender.structures import UNKNOWN, Floats, Ints


class ResourceHistory(FeatureGroup):
    """Resources are compared by other users' tag counts, and by profile with the user's tags."""

    option_name = "resource"
    schema = FeatureSchema(
        candidate=(
            "count_vote",
            "profile_vote",
            "max_count_similarity",  # among the user's resources with the tag
            "max_profile_similarity",
            "profile_contrast",  # the mean similarity of those, minus that of the user's others
            "exposure",  # how much other users gave the tag to the user's earlier resources
            "adoption_rate",  # how often the user then gave it too
        ),
        query=(
            "agreement_rate",  # the share of the user's tags that other users also gave
            "nearest_count_similarity",
            "nearest_profile_similarity",
            "last_profile_similarity",
            "mean_profile_similarity",
        ),
        auxiliary=("use_count",),
    )

    def applies_to(self, context: QueryContext) -> bool:
        return has_resource_profile(context)

    def generate_candidates(self, context: QueryContext) -> None:
        query, counts = context.query, context.counts
        _add_votes(
            context.candidates,
            context.get_table(self.schema),
            context.get_table(ResourceTags.schema),
            query.history.posts,
            query.history.post_ids,
            counts.posts,
            counts.posts_by_resource,
            counts.tag_idf,
            SparseCounter.create(query.tag_count),
            query.user,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = rows["count_vote"] * (0.05 + 0.25 * rows["max_count_similarity"])
        return context.input_discount * scores

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return explain_earlier_use(context, row)


@kernel()
def _add_votes(
    candidates: CandidateSet,
    table: FeatureTable,
    profile: FeatureTable,
    history: PostArrays,
    history_ids: Ints,
    posts: PostArrays,
    posts_by_resource: RaggedArray,
    tag_idf: Floats,
    counter: SparseCounter,
    user: int,
) -> None:
    query, history_length, counts = table[QUERY_ROW], len(history_ids), counter.counts
    query_norm = 0.0
    for index in range(FIRST_ROW, candidates.end_row[0]):
        query_norm += profile[index].use_count ** 2
    count_total = profile_total = similarity_total = agreements = agreement_trials = 0.0
    for lag in range(history_length):
        post, decay = history_ids[history_length - 1 - lag], (lag + 1) ** -0.3
        user_tags = history.tags.items[history.tags.offsets[post] : history.tags.offsets[post + 1]]
        post_ids = get_row_tail(posts_by_resource, history.resources[post], MAX_POSTS_PER_RESOURCE)
        other_tags, other_count = count_post_tags(counter, posts, post_ids, user, UNKNOWN)

        product = squared_norm = 0.0
        for tag in other_tags:
            squared_norm += counts[tag] ** 2
            index = candidates.row_by_tag[tag]
            if index >= FIRST_ROW:
                product += counts[tag] * profile[index].use_count
                table[index].exposure += decay * np.sqrt(counts[tag] / other_count)
        count_similarity = product / np.sqrt(query_norm * squared_norm + 1)

        product, squared_norm = compare_with_profile(
            candidates, profile, tag_idf, counter, other_tags
        )
        for tag in user_tags:
            idf = tag_idf[min(tag, len(tag_idf) - 1)]
            increment = np.sqrt(counts[tag] + 1) - np.sqrt(counts[tag])
            squared_norm += idf**2
            product += increment * idf * profile[candidates.row_by_tag[tag]].profile_weight
        profile_similarity = product / np.sqrt(squared_norm + 1e-9)

        count_vote, profile_vote = count_similarity**3 * decay, profile_similarity**3 * decay
        count_total, profile_total = count_total + count_vote, profile_total + profile_vote
        similarity_total += profile_similarity
        query.nearest_count_similarity = max(query.nearest_count_similarity, count_similarity)
        query.nearest_profile_similarity = max(query.nearest_profile_similarity, profile_similarity)
        if lag == 0:
            query.last_profile_similarity = profile_similarity
        for tag in user_tags:
            row = table[add_candidate(candidates, tag)]
            row.use_count += 1
            row.count_vote += count_vote
            row.profile_vote += profile_vote
            row.max_count_similarity = max(row.max_count_similarity, count_similarity)
            row.max_profile_similarity = max(row.max_profile_similarity, profile_similarity)
            row.profile_contrast += profile_similarity
            if other_count:
                row.adoption_rate += decay * np.sqrt(counts[tag] / other_count)
                agreements += decay * (counts[tag] > 0)
                agreement_trials += decay

    query.agreement_rate = (agreements + 0.5) / (agreement_trials + 1)
    query.mean_profile_similarity = similarity_total / max(history_length, 1)
    for index in range(FIRST_ROW, candidates.end_row[0]):
        row = table[index]
        row.count_vote /= count_total + 0.01
        row.profile_vote /= profile_total + 0.001
        row.adoption_rate = (row.adoption_rate + 0.1) / (row.exposure + 0.4)
        profile[index].adoption_rate = row.adoption_rate
        if row.use_count:
            other_total = similarity_total - row.profile_contrast
            other_mean = other_total / max(history_length - row.use_count, 1)
            row.profile_contrast = row.profile_contrast / row.use_count - other_mean
