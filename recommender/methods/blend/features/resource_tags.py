"""The tags that other users gave this resource, who those users are, and what their tags imply."""

import numpy as np

from recommender import explanations
from recommender.compilation import kernel
from recommender.methods.blend.arrays import RaggedArray, find_top_indices, get_row_tail
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.cooccurrence import Cooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.features.user_history import UserHistory
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.sparse_counter import SparseCounter, count_post_tags
from recommender.structures import UNKNOWN, Floats, Ints

MAX_RESOURCE_POSTS, MAX_COMPARED_POSTS, MAX_POSTS_PER_USER = 200, 40, 30  # the latest
MAX_EXPANDED_TAGS = 10


class ResourceTags(FeatureGroup):
    option_name = "resource"
    schema = FeatureSchema(
        candidate=(
            "use_count",
            "post_share",
            "familiar_post_share",  # Posts weigh more if the user has used their tags.
            "time_decay_share",
            "ratio_to_top_tag",
            "implied_probability",  # P(tag | the resource's most frequent tags)
            "implied_log_lift",
            "similar_user_share",  # Users weigh more if their tags resemble this user's.
            "max_user_similarity",
            "user_frequency",  # how often the other users give the tag to any resource
            "specificity",  # the share who gave it to this resource and to few others
        ),
        query=("post_count", "familiar_tag_share"),
        auxiliary=(
            "profile_weight",  # the resource profile: a unit vector of sqrt(use_count) * idf
            "adoption_rate",  # `ResourceHistory` estimates it.
        ),
    )

    def applies_to(self, context: QueryContext) -> bool:
        return context.query.resource != UNKNOWN

    def generate_candidates(self, context: QueryContext) -> None:
        query, counts, table = context.query, context.counts, context.get_table(self.schema)
        _add_resource_tags(
            context.candidates,
            table,
            context.get_table(UserHistory.schema),
            counts.posts,
            counts.posts_by_resource,
            counts.tag_idf,
            query.resource,
            query.user,
            query.time,
        )
        use_counts = table["use_count"][context.candidates.rows].copy()
        top_rows = find_top_indices(use_counts, MAX_EXPANDED_TAGS) + FIRST_ROW
        shares = counts.tag_normalized_shares
        _add_implied_tags(context.candidates, table, top_rows, counts.cooccurrence, shares)

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = 0.04 * rows["familiar_post_share"]
        scores += context.input_discount**2 * rows["post_share"] * (0.05 + rows["adoption_rate"])
        return scores

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        query, counts = context.query, context.counts
        _compare_users(
            context.candidates,
            context.get_table(self.schema),
            context.get_table(UserHistory.schema),
            counts.posts,
            counts.posts_by_resource,
            counts.posts_by_user,
            counts.tag_idf,
            SparseCounter.create(query.tag_count),
            query.resource,
            query.user,
        )

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return explanations.ON_THIS_ITEM


def has_resource_profile(context: QueryContext) -> bool:
    """Return whether other users have tagged the query's resource."""
    return context.query.resource != UNKNOWN and bool(
        context.get_table(ResourceTags.schema)["post_count"][QUERY_ROW]
    )


@kernel()
def _add_resource_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    history_table: FeatureTable,
    posts: PostArrays,
    posts_by_resource: RaggedArray,
    tag_idf: Floats,
    resource: int,
    user: int,
    time: float,
) -> None:
    post_count = familiarity_total = time_total = 0.0
    for post in get_row_tail(posts_by_resource, resource, MAX_RESOURCE_POSTS)[::-1]:
        if posts.users[post] == user != UNKNOWN:
            continue
        tags = posts.tags.items[posts.tags.offsets[post] : posts.tags.offsets[post + 1]]
        overlap = 0.0
        for tag in tags:
            index = add_candidate(candidates, tag)
            overlap += np.sqrt(history_table[index].post_share) if index >= FIRST_ROW else 1.0
        familiarity = (overlap / len(tags) + 0.05) ** 2
        days = abs(time - posts.times[post]) / 86_400
        time_decay = 1 / (post_count + 1 if np.isnan(days) else 1 + days / 30)
        post_count += 1
        familiarity_total, time_total = familiarity_total + familiarity, time_total + time_decay
        for tag in tags:
            row = table[candidates.row_by_tag[tag]]
            row.use_count += 1
            row.familiar_post_share += familiarity
            row.time_decay_share += time_decay

    use_total, familiar_total, squared_norm = 0.0, 0.0, 1e-9
    for index in range(FIRST_ROW, candidates.end_row[0]):
        row = table[index]
        if row.use_count:
            row.post_share = row.use_count / (post_count + 1)
            row.familiar_post_share /= familiarity_total + 0.01
            row.time_decay_share /= time_total + 0.05
            row.profile_weight = np.sqrt(row.use_count) * tag_idf[candidates.tag_by_row[index]]
            squared_norm += row.profile_weight**2
            use_total += row.use_count
            familiar_total += row.use_count * (history_table[index].use_count > 0)
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.profile_weight /= np.sqrt(squared_norm)
    table[QUERY_ROW].post_count = post_count
    table[QUERY_ROW].familiar_tag_share = familiar_total / (use_total + 0.1)


@kernel()
def _add_implied_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    top_rows: Ints,
    cooccurrence: Cooccurrence,
    tag_shares: Floats,
) -> None:
    """Add the tags that co-occur with the resource's most frequent tags, at `top_rows`."""
    use_total = 0.0
    for index in top_rows:
        use_total += table[index].use_count
    for index in top_rows:
        source_tag, use_count = candidates.tag_by_row[index], table[index].use_count
        if not use_count:
            break
        table[index].ratio_to_top_tag = use_count / table[top_rows[0]].use_count
        weight = use_count / use_total
        for entry in range(cooccurrence.offsets[source_tag], cooccurrence.offsets[source_tag + 1]):
            tag, probability = (
                cooccurrence.tags[entry],
                cooccurrence.normalized_probabilities[entry],
            )
            row = table[add_candidate(candidates, tag)]
            row.implied_probability += weight * probability
            row.implied_log_lift += weight * np.log(np.float32(1) + probability / tag_shares[tag])


@kernel()
def _compare_users(
    candidates: CandidateSet,
    table: FeatureTable,
    history_table: FeatureTable,
    posts: PostArrays,
    posts_by_resource: RaggedArray,
    posts_by_user: RaggedArray,
    tag_idf: Floats,
    counter: SparseCounter,
    resource: int,
    user: int,
) -> None:
    """Compare each other user's tags with this user's, and with their post on the resource."""
    user_norm = user_count = vote_total = 0.0
    for index in range(FIRST_ROW, candidates.end_row[0]):
        idf = tag_idf[min(candidates.tag_by_row[index], len(tag_idf) - 1)]
        user_norm += history_table[index].use_count * idf**2
    for post in get_row_tail(posts_by_resource, resource, MAX_COMPARED_POSTS):
        other_user = posts.users[post]
        if other_user in (UNKNOWN, user):
            continue
        other_posts = get_row_tail(posts_by_user, other_user, MAX_POSTS_PER_USER)
        other_tags, _ = count_post_tags(counter, posts, other_posts, UNKNOWN, UNKNOWN)
        product = other_norm = 0.0
        for tag in other_tags:
            index, count, weight = (
                candidates.row_by_tag[tag],
                counter.counts[tag],
                tag_idf[tag] ** 2,
            )
            other_norm += count * weight
            if index >= FIRST_ROW:
                table[index].user_frequency += count / (len(other_posts) + 1)
                product += np.sqrt(count * history_table[index].use_count) * weight
        similarity = product / np.sqrt(other_norm * user_norm + 1e-9)
        vote = (similarity + 0.02) ** 2
        user_count, vote_total = user_count + 1, vote_total + vote
        for tag in posts.tags.items[posts.tags.offsets[post] : posts.tags.offsets[post + 1]]:
            row = table[candidates.row_by_tag[tag]]
            row.similar_user_share += vote
            row.max_user_similarity = max(row.max_user_similarity, similarity)
            row.specificity += 1 - counter.counts[tag] / (len(other_posts) + 1)
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.similar_user_share /= vote_total + 0.01
        row.user_frequency /= user_count + 1
        row.specificity /= user_count + 1
