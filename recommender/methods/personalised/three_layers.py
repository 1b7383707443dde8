"""Three layers with time (Kowald et al., 2014): recent tags from posts on similar topics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods import ranking
from recommender.methods.personalised import PersonalisedModel
from recommender.methods.personalised.bll import compute_recency_weights
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.methods.personalised.topics import TopicModel, TopicOptions
from recommender.structures import UNKNOWN, Floats, Ints, normalize_weights, sum_by_index

TOPICS_PER_RESOURCE = 10


@dataclass(frozen=True, eq=False, repr=False)
class ThreeLayersMPr(PersonalisedModel):
    options: TopicOptions
    # Each resource's main topics, padded with UNKNOWN. The last row is for unknown resources.
    topic_sets: Ints

    @classmethod
    def fit(cls, posts: Folksonomy, options: TopicOptions) -> Self:
        record = InteractionIndex.from_posts(posts)
        topics = TopicModel.fit(record.get_assignment_resources(), record.tag_ids, options)
        topic_sets = np.full((len(record.resources) + 1, TOPICS_PER_RESOURCE), UNKNOWN, np.int16)

        def store_top_topics(resource: int, mixture: Floats) -> None:
            present = (mixture > 0).nonzero()[0]
            top_topics = present[ranking.find_top_indices(mixture[present], TOPICS_PER_RESOURCE)]
            topic_sets[resource, : len(top_topics)] = top_topics

        total_mixture = np.zeros(len(topics.alpha))
        for resource in range(len(record.resources)):
            mixture = topics.compute_mixture(resource)
            store_top_topics(resource, mixture)
            total_mixture += mixture
        store_top_topics(UNKNOWN, total_mixture)
        return cls(options, record, topic_sets)

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        profile = context.profile
        query_topics, post_topics = (
            self.topic_sets[context.resource],
            self.topic_sets[profile.resources],
        )
        query_topics = query_topics[query_topics != UNKNOWN]
        overlaps = np.isin(post_topics, query_topics).sum(axis=1)
        sizes = len(query_topics) * (post_topics != UNKNOWN).sum(axis=1)
        similarities = (overlaps / np.sqrt(sizes.clip(1))) ** 3
        activation = np.log1p(compute_recency_weights(context.ages[profile.last_posts]))
        activation *= sum_by_index(profile.tag_indices, similarities[profile.posts])
        tags, scores = context.add_scores(
            normalize_weights(activation) / 2, context.resource_frequencies / 2
        )
        by_id = tags.argsort()
        positive = by_id[scores[by_id] > 0]
        return tags[positive], scores[positive]
