"""Hold-out scoring: ask a fitted model for tags that are known but withheld from it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from recommender.evaluation.metrics import HitCounts
from recommender.folksonomy import Folksonomy
from recommender.model import Model
from recommender.structures import Bools, Ints, compute_offsets


class HoldoutCase(NamedTuple):
    input_tags: Sequence[str]
    relevant_tags: Collection[str]
    context: Mapping[str, Any]  # further keyword arguments of `Model.suggest`


@dataclass(frozen=True, eq=False)
class Predictions:
    """A ranked list of tags for each case, and which of those tags are relevant."""

    tags: list[list[str]]
    is_hit: Bools  # for the concatenation of `tags`
    relevant_counts: Ints

    @classmethod
    def from_tags(cls, tags: list[list[str]], cases: Sequence[HoldoutCase]) -> Self:
        pairs = zip(tags, cases, strict=True)
        is_hit = [tag in case.relevant_tags for ranking, case in pairs for tag in ranking]
        relevant_counts = np.array([len(case.relevant_tags) for case in cases], np.int64)
        return cls(tags, np.array(is_hit, np.bool_), relevant_counts)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(ranking) for ranking in self.tags], np.int64)

    def count_hits(self, limits: Ints | None = None) -> HitCounts:
        """Count the hits in each list, or in its first `limits[case]` tags."""
        sizes = self.sizes if limits is None else np.minimum(self.sizes, limits)
        starts, cumulative_hits = compute_offsets(self.sizes)[:-1], compute_offsets(self.is_hit)
        hits = cumulative_hits[starts + sizes] - cumulative_hits[starts]
        return HitCounts(sizes, hits, self.relevant_counts)


def score_holdout(
    model: Model, cases: Sequence[HoldoutCase], limit: int | Sequence[int] | None = None
) -> Predictions:
    """Call `model.suggest` for each case. `limit` is that of `suggest`, or one for each case."""
    limits = limit if isinstance(limit, Sequence) else [limit] * len(cases)
    tags = [
        [item.tag for item in model.suggest(case.input_tags, **case.context, limit=case_limit)]
        for case, case_limit in zip(cases, limits, strict=True)
    ]
    return Predictions.from_tags(tags, cases)


def build_cases(
    posts: Folksonomy, indices: Ints, is_hidden: Bools, context_fields: Iterable[str]
) -> list[HoldoutCase]:
    """Return a case for each post in `indices`. `is_hidden` has one element per assignment."""
    cases, fields = [], list(context_fields)
    for index in indices.tolist():
        post = posts[index]
        mask = is_hidden[posts.offsets[index] : posts.offsets[index + 1]]
        relevant_tags = frozenset(compress(post.tags, mask))
        input_tags = [tag for tag in post.tags if tag not in relevant_tags]
        context = {name: getattr(post, name) for name in fields}
        cases.append(HoldoutCase(input_tags, relevant_tags, context))
    return cases
