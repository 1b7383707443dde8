"""Pairwise interaction tensor factorisation (Rendle and Schmidt-Thieme, WSDM 2010)."""

from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.personalised import NO_CANDIDATES, PersonalisedModel, PersonalisedOptions
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.model import PositiveInt
from recommender.structures import UNKNOWN, Floats, Ints

SAMPLES_PER_EPOCH = 100  # for each assignment
INITIAL_DEVIATION = 0.01
MIN_FACTORS = 8


class PITFOptions(PersonalisedOptions, frozen=True, kw_only=True):
    factors: PositiveInt = 256
    epochs: PositiveInt = 4
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.3
    regularisation: Annotated[float, msgspec.Meta(ge=0, le=1)] = 3e-4
    max_megabytes: PositiveInt = 256  # large data gets fewer factors, to stay within this


@dataclass(frozen=True, eq=False, repr=False)
class PITF(PersonalisedModel):
    options: PITFOptions
    users: Floats
    resources: Floats
    tags_for_users: Floats
    tags_for_resources: Floats

    @classmethod
    def fit(cls, posts: Folksonomy, options: PITFOptions) -> Self:
        # Serving a saved model does not need numba, which is slow to import.
        from recommender.methods.personalised.bpr import Factors, run_gradient_ascent

        record, rng = InteractionIndex.from_posts(posts), np.random.default_rng(options.seed)
        row_counts = len(record.users), len(record.resources), len(record.tags), len(record.tags)
        max_factor_count = options.max_megabytes * 2**20 // (4 * max(sum(row_counts), 1))
        factor_count = min(options.factors, max(max_factor_count, MIN_FACTORS))
        factors = Factors(
            *(
                INITIAL_DEVIATION * rng.standard_normal((n, factor_count), np.float32)
                for n in row_counts
            )
        )

        users = np.full(len(record.tag_ids), UNKNOWN, np.int32)
        known_users = record.get_assignment_users()
        users[: len(known_users)] = known_users
        sizes = np.diff(record.offsets)
        starts, ends = record.offsets[:-1].repeat(sizes), record.offsets[1:].repeat(sizes)
        columns = users, record.get_assignment_resources(), starts, ends
        assignments = np.stack(columns, axis=1, dtype=np.int32)
        round_count = options.epochs * SAMPLES_PER_EPOCH
        for round_index in range(round_count):
            rate = options.learning_rate * (1 - round_index / round_count)
            run_gradient_ascent(
                assignments, record.tag_ids, factors, rate, options.regularisation, rng
            )
        return cls(options, record, *factors)

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        if context.user == context.resource == UNKNOWN:
            return NO_CANDIDATES
        scores = np.zeros(len(self.record.tags))
        if context.user != UNKNOWN:
            scores += np.vecdot(self.tags_for_users, self.users[context.user])
        if context.resource != UNKNOWN:
            scores += np.vecdot(self.tags_for_resources, self.resources[context.resource])
        return np.arange(len(scores)), scores
