"""Pre-ranking: a fixed heuristic that picks the candidates which the ranker sees.

Its score is also the ranker's base prediction, and the final one until there is enough data to
train. Each feature group contributes a term, with hand-set weights.
"""

import numpy as np

from recommender.methods.blend.arrays import find_top_indices
from recommender.methods.blend.candidates import FIRST_ROW
from recommender.methods.blend.features.base import QueryContext, TopCandidates
from recommender.structures import Floats

MAX_TOP_CANDIDATES = 60
MIN_SCORE = 1e-4
HEAD_LENGTH = 20

FEATURE_NAMES = (
    "pre_rank.score",
    "pre_rank.position",
    "pre_rank.max_score",
    "pre_rank.head_score_sum",
    "query.input_tag_count",
)
SCORE_COLUMN = FEATURE_NAMES.index("pre_rank.score")


def pre_rank(context: QueryContext) -> TopCandidates:
    """Sum the groups' scores, squash the sums into (0, 1), and keep the best candidates."""
    candidates, excluded_tags = context.candidates, context.query.excluded_tags
    tags = candidates.tags
    group_scores = np.empty((len(context.groups), len(tags)), np.float32)
    for index, group in enumerate(context.groups):
        group_scores[index] = group.compute_pre_rank_scores(context)
    totals = group_scores.sum(axis=0) + MIN_SCORE
    # Excluded tags are scored with the rest, so that excluding one changes no other's score.
    excluded_count = int(np.count_nonzero(candidates.row_by_tag[excluded_tags] >= FIRST_ROW))
    order = find_top_indices(totals, MAX_TOP_CANDIDATES + excluded_count)
    totals = totals.take(order)
    scores = totals / np.hypot(totals, 1)
    return TopCandidates(order + FIRST_ROW, tags.take(order), scores, group_scores.take(order, 1))


def compute_features(context: QueryContext, top: TopCandidates) -> Floats:
    """Return the columns in `FEATURE_NAMES`."""
    scores = top.scores
    features = np.empty((len(scores), len(FEATURE_NAMES)), np.float32)
    if len(scores):
        features[:, 0], features[:, 1] = scores, np.arange(len(scores))
        features[:, 2:] = scores[0], scores[:HEAD_LENGTH].sum(), len(context.query.input_tags)
    return features


def get_log_odds(features: Floats) -> Floats:
    """Return the logit of the pre-rank score in each row of a feature matrix."""
    scores = features[:, SCORE_COLUMN]
    log_odds: Floats = np.log(scores / (1 - scores))
    return log_odds
