"""The reason that a suggestion shows."""

from recommender import explanations
from recommender.methods.blend.features.base import QueryContext, TopCandidates
from recommender.methods.blend.inverted_index import MAX_INPUT_TAGS


def explain_candidate(
    context: QueryContext, top: TopCandidates, index: int, input_tags: tuple[str, ...]
) -> str:
    """Return the explanation of the group that gave `top.tags[index]` the highest score."""
    scores = top.group_scores[:, index]
    best = scores.argmax()
    if scores[best] <= 0:
        return explanations.IN_USE
    return context.groups[best].explain(context, top.rows.item(index), input_tags[-MAX_INPUT_TAGS:])
