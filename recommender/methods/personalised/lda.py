"""Latent Dirichlet allocation over users and over resources (Krestel et al., 2009)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

from recommender.folksonomy import Folksonomy
from recommender.methods.personalised import PersonalisedModel
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.methods.personalised.topics import TopicModel, TopicOptions
from recommender.model import PositiveInt
from recommender.structures import Floats, Ints


class LDAOptions(TopicOptions, frozen=True, kw_only=True):
    sweeps: PositiveInt = 500


@dataclass(frozen=True, eq=False, repr=False)
class LDA(PersonalisedModel):
    options: LDAOptions
    of_users: TopicModel
    of_resources: TopicModel

    @classmethod
    def fit(cls, posts: Folksonomy, options: LDAOptions) -> Self:
        record = InteractionIndex.from_posts(posts)

        def fit_topics(documents: Ints) -> TopicModel:
            return TopicModel.fit(documents, record.tag_ids[: len(documents)], options)

        with ThreadPoolExecutor(2) as pool:
            topic_models = pool.map(
                fit_topics, (record.get_assignment_users(), record.get_assignment_resources())
            )
            return cls(options, record, *topic_models)

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        scores = self.of_users.compute_tag_probabilities(context.user, len(self.record.tags))
        scores += self.of_resources.compute_tag_probabilities(
            context.resource, len(self.record.tags)
        )
        tags = (scores > 0).nonzero()[0]
        return tags, scores[tags]
