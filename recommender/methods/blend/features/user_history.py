"""The user's own posts: tags used often, used recently, and used on posts like the query."""

from dataclasses import dataclass
from math import log1p
from typing import Self

import numpy as np

from recommender import explanations
from recommender.compilation import kernel
from recommender.methods.blend.candidates import (
    DISCARD_ROW,
    FIRST_ROW,
    QUERY_ROW,
    CandidateSet,
    add_candidate,
)
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cross_post_cooccurrence import CrossPostCooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.inverted_index import QueryTerms, compute_similarity
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.query_encoding import MAX_HISTORY_POSTS
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.structures import Bools, Floats, Ints

# A post's weight by its lag, which is the number of later posts.
FAST_DECAY = 0.6 ** np.arange(MAX_HISTORY_POSTS)
SLOW_DECAY = np.arange(1, MAX_HISTORY_POSTS + 1) ** -0.7
MAX_AGE_HOURS = 1e6
SESSION_SECONDS = 3600
# A reason says "recently" within both limits. The second is in the units of `log_age`.
RECENT_POST_COUNT, RECENT_LOG_AGE = 5, 1 + log1p(30 * 86_400)


@dataclass(frozen=True, eq=False)
class UserHistory(FeatureGroup):
    option_name = "own"
    schema = FeatureSchema(
        candidate=(
            "use_count",
            "post_share",
            "fast_decay_share",
            "slow_decay_share",
            "time_decay_share",
            "session_share",
            "posts_since_use",
            "log_age",  # of the last use
            "tag_vote",  # of the posts that are similar to the query
            "title_vote",
            "broad_vote",
            "max_tag_similarity",  # among the posts that have the tag
            "max_title_similarity",
            "not_in_title_rate",  # the share of its posts whose title lacks it
            "peer_similarity",  # how much the tag's users share this user's other tags
            "peer_idf_similarity",
        ),
        query=(
            "is_identified",
            "post_count",
            "last_post_log_age",
            "staleness",  # how likely it is that later posts are missing
            "mean_post_size",
            "repeat_rate",  # the share of recent tags that had been used before
            "carry_over_rate",  # the share of recent tags that the next post repeated
            "in_title_rate",  # the share of tags that were words of their post's title
            "nearest_tag_similarity",
            "nearest_title_similarity",
            "recent_tag_similarity",
            "session_post_count",
            "distinct_tag_ratio",
            "max_post_share",
            "mean_log_tagger_count",  # of the user's tags
        ),
        auxiliary=("in_title_count", "oldest_use"),
    )

    user_cooccurrence: CrossPostCooccurrence

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        return cls(
            CrossPostCooccurrence.from_counts(counts, corpus.posts.users, counts.posts_by_user)
        )

    def applies_to(self, context: QueryContext) -> bool:
        return context.query.history.is_identified

    def generate_candidates(self, context: QueryContext) -> None:
        query, history, table = context.query, context.query.history, context.get_table(self.schema)
        table["is_identified"][QUERY_ROW] = history.is_identified
        table["staleness"][QUERY_ROW] = history.staleness
        _add_votes(
            context.candidates,
            table,
            history.posts,
            history.post_ids,
            query.time,
            query.tag_terms,
            query.title_terms,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        unconditional = (
            (0.2 * rows["fast_decay_share"] ** 2 + 0.45 * rows["broad_vote"])
            * rows["not_in_title_rate"]
            + 0.09 * (rows["slow_decay_share"] + rows["time_decay_share"])
            + 0.9 * rows["title_vote"] * rows["max_title_similarity"]
        )
        given_input: Floats = 0.45 * rows["tag_vote"] * rows["max_tag_similarity"]
        given_input += context.input_discount * unconditional
        return given_input

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        _compute_peer_similarity(
            context.candidates,
            context.get_table(self.schema),
            top.rows,
            self.user_cooccurrence,
            context.counts.tag_idf,
            context.counts.tag_tagger_counts,
        )

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return explain_earlier_use(context, row)


def explain_earlier_use(context: QueryContext, row: int) -> str:
    features = context.get_table(UserHistory.schema)[row]
    if (
        0 < features["posts_since_use"] <= RECENT_POST_COUNT
        and features["log_age"] <= RECENT_LOG_AGE
    ):
        return explanations.USED_RECENTLY
    return explanations.USED_BEFORE


@kernel()
def _add_votes(
    candidates: CandidateSet,
    table: FeatureTable,
    posts: PostArrays,
    post_ids: Ints,
    time: float,
    tag_terms: QueryTerms,
    title_terms: QueryTerms,
) -> None:
    """Let each post, latest first, vote for its tags, and normalize the votes to shares."""
    query, post_count = table[QUERY_ROW], len(post_ids)
    if not post_count:
        return
    fast_total = slow_total = time_total = tag_total = title_total = broad_total = 0.0
    assignment_count = repeats = carry_overs = repeat_trials = 0.0
    for lag in range(post_count):
        post = post_ids[post_count - 1 - lag]
        start, end = posts.tags.offsets[post], posts.tags.offsets[post + 1]
        age = time - posts.times[post]
        # Without timestamps, the lag stands for the age in hours.
        hours = lag if np.isnan(age) else min(max(age / 3600, 0.0), MAX_AGE_HOURS)
        log_age = 0.0 if np.isnan(age) else 1 + np.log(1 + 3600 * hours)
        is_in_session = age < SESSION_SECONDS
        fast, slow, time_decay = FAST_DECAY[lag], SLOW_DECAY[lag], 1 / np.sqrt(hours + 0.1)
        tag_similarity, _ = compute_similarity(tag_terms, posts.tags, post)
        title_similarity, _ = compute_similarity(title_terms, posts.title_terms, post)
        tag_vote, title_vote = (
            tag_similarity**4 * np.sqrt(slow),
            title_similarity**4 * np.sqrt(slow),
        )
        broad_vote = (tag_similarity + title_similarity / 2) ** 2 * slow
        fast_total, slow_total = fast_total + fast, slow_total + slow
        tag_total, title_total = tag_total + tag_vote, title_total + title_vote
        time_total, broad_total = time_total + time_decay, broad_total + broad_vote
        assignment_count += end - start
        repeat_trial = slow * (lag < post_count - 1)  # The oldest post cannot repeat a tag.
        repeat_trials += repeat_trial * (end - start)
        if lag == 0:
            query.last_post_log_age = log_age
        query.session_post_count += is_in_session
        query.mean_post_size += fast * (end - start)
        query.nearest_tag_similarity = max(query.nearest_tag_similarity, tag_similarity)
        query.nearest_title_similarity = max(query.nearest_title_similarity, title_similarity)
        query.recent_tag_similarity = max(query.recent_tag_similarity, tag_similarity * fast)

        for item in range(start, end):
            row_index = add_candidate(candidates, posts.tags.items[item])
            row = table[row_index]
            if row_index == DISCARD_ROW:
                repeat_trials -= repeat_trial
            elif row.use_count:
                # A later post repeated this tag, possibly the very next one.
                repeat_weight = SLOW_DECAY[int(row.oldest_use) - 1]
                repeats += repeat_weight
                carry_overs += repeat_weight * (row.oldest_use == lag)
            else:
                row.posts_since_use, row.log_age = lag + 1, log_age
            row.oldest_use = lag + 1
            row.use_count += 1
            row.fast_decay_share += fast
            row.slow_decay_share += slow
            row.time_decay_share += time_decay
            row.session_share += is_in_session
            row.tag_vote += tag_vote
            row.title_vote += title_vote
            row.broad_vote += broad_vote
            row.max_tag_similarity = max(row.max_tag_similarity, tag_similarity)
            row.max_title_similarity = max(row.max_title_similarity, title_similarity)
            row.in_title_count += posts.is_in_title[item]
            query.in_title_rate += posts.is_in_title[item]

    query.post_count = post_count
    query.mean_post_size /= fast_total
    query.in_title_rate = (query.in_title_rate + 0.4) / (assignment_count + 2)
    query.repeat_rate = (repeats + 0.5) / (repeat_trials + 1)
    query.carry_over_rate = (carry_overs + 0.5) / (repeat_trials + 1)
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        row.post_share = row.use_count / post_count
        row.fast_decay_share /= fast_total
        row.slow_decay_share /= slow_total
        row.time_decay_share /= time_total
        row.session_share /= query.session_post_count + 0.5
        row.tag_vote /= tag_total + 0.001
        row.title_vote /= title_total + 0.001
        row.broad_vote /= broad_total + 0.02
        row.not_in_title_rate = (row.use_count - row.in_title_count) / (row.use_count + 0.5)
        query.distinct_tag_ratio += (row.use_count > 0) / assignment_count
        query.max_post_share = max(query.max_post_share, row.post_share)


@kernel()
def _compute_peer_similarity(
    candidates: CandidateSet,
    table: FeatureTable,
    top_rows: Ints,
    cooccurrence: CrossPostCooccurrence,
    tag_idf: Floats,
    tag_tagger_counts: Floats,
) -> None:
    """Compare the user's tags with those of the users of each top candidate."""
    query, known_tag_count = table[QUERY_ROW], len(cooccurrence.offsets) - 1
    if not query.post_count:
        return
    user_weights = np.zeros(candidates.end_row[0], np.float32)
    weight_total, use_total = 1e-9, 0.0
    for row in range(FIRST_ROW, len(user_weights)):
        use_count = table[row].use_count
        if use_count:
            user_weights[row] = np.sqrt(use_count)
            weight_total, use_total = weight_total + user_weights[row], use_total + use_count
            tagger_count = tag_tagger_counts[min(candidates.tag_by_row[row], known_tag_count)]
            query.mean_log_tagger_count += use_count * np.log(max(tagger_count, 1))
    query.mean_log_tagger_count /= max(use_total, 1)
    for row in top_rows:
        tag, similarity, idf_similarity = candidates.tag_by_row[row], 0.0, 0.0
        if tag < known_tag_count:
            for entry in range(cooccurrence.offsets[tag], cooccurrence.offsets[tag + 1]):
                other = cooccurrence.tags[entry]
                if other != tag:
                    product = (
                        user_weights[candidates.row_by_tag[other]] * cooccurrence.weights[entry]
                    )
                    similarity += product
                    idf_similarity += product * tag_idf[other] / (tag_tagger_counts[other] + 3)
        table[row].peer_similarity = similarity / weight_total
        table[row].peer_idf_similarity = idf_similarity / weight_total
