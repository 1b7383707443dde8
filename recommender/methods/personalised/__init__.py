"""The methods that Kowald and Lex (2015) compare. Their inputs are user, resource and time."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from recommender import explanations
from recommender.folksonomy import Folksonomy
from recommender.methods import ranking
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.model import Model, Options, PositiveInt, Query, Suggestion
from recommender.structures import Floats, Ints

NO_CANDIDATES: tuple[Ints, Floats] = np.zeros(0, np.int32), np.zeros(0)


class PersonalisedOptions(Options, frozen=True, kw_only=True):
    k: PositiveInt = 5


@dataclass(frozen=True, eq=False, repr=False)
class PersonalisedModel(Model):
    options: PersonalisedOptions
    record: InteractionIndex  # Model files store this field's name.

    # The reason for a positive score when neither the user nor the resource has the tag.
    indirect_reason: ClassVar[str] = explanations.RELATED

    @classmethod
    def fit(cls, posts: Folksonomy, options: Any) -> Self:
        return cls(options, InteractionIndex.from_posts(posts))

    @abstractmethod
    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        """Return the candidate tags and their scores. The order of the tags breaks ties."""

    def find_top_indices(self, scores: Floats, count: int) -> Ints:
        """Return the indices of the `count` best scores. As in TagRec, the later of a tie wins."""
        return len(scores) - 1 - ranking.find_top_indices(scores[::-1], count)

    def explain_tag(self, context: QueryContext, tag: int) -> str | None:
        return context.explain_by_user(tag) or context.explain_by_resource(tag)

    def rank(self, query: Query) -> Iterator[Suggestion]:
        context = QueryContext(self.record, query)
        tags, scores = self.score(context)
        top_indices = self.find_top_indices(
            scores, ranking.get_ranking_depth(query, self.options.k) + len(query.excluded)
        )
        position = 0
        for tag, score in zip(
            tags[top_indices].tolist(), scores[top_indices].tolist(), strict=True
        ):
            if (name := context.get_tag_name(tag)) not in query.excluded:
                default_reason = self.indirect_reason if score > 0 else explanations.IN_USE
                reason = self.explain_tag(context, tag) or default_reason
                yield Suggestion(name, score, reason, position < self.options.k)
                position += 1
