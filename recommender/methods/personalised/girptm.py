"""Frequency weighted by when a tag was first and last used (Zhang, Tang and Zhang, 2012)."""

import numpy as np

from recommender.methods.personalised import PersonalisedModel
from recommender.methods.personalised.profiles import QueryContext
from recommender.structures import Floats, Ints, normalize_weights


class GIRPTM(PersonalisedModel):
    """Time is counted in posts, not seconds."""

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        profile = context.profile
        first_posts = profile.last_posts.copy()
        np.minimum.at(first_posts, profile.tag_indices, profile.posts)
        log_first_age = np.log(len(profile.times) + 1 - first_posts)
        log_last_age = np.log(len(profile.times) + 1 - profile.last_posts)
        user_scores = (
            normalize_weights(profile.counts) * log_first_age * log_last_age**-log_first_age
        )
        return context.add_scores(user_scores, context.resource_frequencies)
