"""The tags most often given to the resource, and by the user (Jäschke et al., 2007)."""

import numpy as np

from recommender.methods.personalised import PersonalisedModel
from recommender.methods.personalised.profiles import QueryContext
from recommender.structures import Floats, Ints, normalize_weights


class MPr(PersonalisedModel):
    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        return context.resource_tags, softmax(context.resource_counts)

    def explain_tag(self, context: QueryContext, tag: int) -> str | None:
        return context.explain_by_resource(tag)


class MPur(PersonalisedModel):
    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        return context.add_scores(
            softmax(context.profile.counts) / 2, softmax(context.resource_counts) / 2
        )


def softmax(counts: Ints | Floats) -> Floats:
    # exp underflows about 700 below the maximum count. The floor keeps such tags in order.
    return normalize_weights(np.maximum(np.exp(counts - counts.max(initial=0)), counts * 1e-300))
