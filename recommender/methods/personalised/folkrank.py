"""FolkRank (Hotho et al., 2006): PageRank with a preference, minus PageRank without one.

Both runs have the same start and are linear in the preference, so it is enough to propagate the
difference in preference. The part of it that is the same for every query is propagated in `fit`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from recommender.folksonomy import Folksonomy
from recommender.methods import ranking
from recommender.methods.personalised import NO_CANDIDATES, PersonalisedModel, PersonalisedOptions
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.methods.personalised.propagation import SlicedGraph
from recommender.structures import UNKNOWN, Floats, Ints, SparseRows, sum_by_index

DAMPING = 0.7
ITERATIONS = 10
PREFERENCE = (1 - DAMPING) / 2  # what each iteration adds to the user and to the resource
TAGREC_LIST_LENGTH = 10


@dataclass(frozen=True, eq=False, repr=False)
class FolkRank(PersonalisedModel):
    """The graph's nodes are the tags, then the resources, then the users."""

    inflows: SparseRows  # the damped share of each neighbour's weight that a node receives
    degrees: Floats
    background: Floats  # per tag: its score when no node is preferred

    @classmethod
    def fit(cls, posts: Folksonomy, options: PersonalisedOptions) -> Self:
        record = InteractionIndex.from_posts(posts)
        edges = _build_adjacency_matrix(record)
        degrees = edges.sum(axis=1).astype(np.float64)
        inflows = SparseRows(
            edges.indptr, edges.indices, DAMPING * edges.data / degrees[edges.indices]
        )
        node_counts = np.array([len(record.tags), len(record.resources), len(record.users)])
        preferences = np.array([0, -PREFERENCE, -PREFERENCE]) / node_counts.clip(1)
        graph = _build_graph(inflows, degrees, len(record.tags))
        background = graph.propagate(preferences.repeat(node_counts), ITERATIONS - 1)
        return cls(options, record, inflows, degrees, background)

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        profile, tag_count = context.profile, len(self.record.tags)
        if not len(profile.tags) and context.resource == UNKNOWN:
            return NO_CANDIDATES
        # The first hop from the user comes from their profile, so that a history counts.
        per_edge = PREFERENCE * DAMPING / max(2 * len(profile.tag_indices), 1)
        tag_weights = sum_by_index(profile.tags, per_edge * profile.counts, tag_count)
        resources = profile.resources[profile.posts]
        first_hop = np.zeros(len(self.degrees))
        first_hop[:tag_count] = tag_weights[:tag_count]
        np.add.at(first_hop, tag_count + resources[resources != UNKNOWN], per_edge)
        if context.resource != UNKNOWN:
            node = tag_count + context.resource
            neighbours, inflow = self.inflows[node]
            first_hop[neighbours] += (
                PREFERENCE * inflow * self.degrees[neighbours] / self.degrees[node]
            )
        scores = self._graph.propagate(first_hop, ITERATIONS - 2) + self.background
        return np.arange(len(tag_weights)), np.concatenate((scores, tag_weights[tag_count:]))

    def find_top_indices(self, scores: Floats, count: int) -> Ints:
        """TagRec's top ten admits the earlier of tied tags, and then ranks the later higher."""
        best = ranking.find_top_indices(scores, max(count, TAGREC_LIST_LENGTH))
        head = np.sort(best[:TAGREC_LIST_LENGTH])
        best[: len(head)] = head[super().find_top_indices(scores[head], len(head))]
        return best[:count]

    @cached_property
    def _graph(self) -> SlicedGraph:
        return _build_graph(self.inflows, self.degrees, len(self.record.tags))


def _build_adjacency_matrix(record: InteractionIndex) -> csr_array:
    """Each assignment adds an edge between each two of its user, resource and tag."""
    tags = record.tag_ids
    resources = len(record.tags) + record.get_assignment_resources()
    users = len(record.tags) + len(record.resources) + record.get_assignment_users()
    starts = np.concatenate((tags, tags[: len(users)], resources[: len(users)]))
    ends = np.concatenate((resources, users, users))
    node_count = len(record.tags) + len(record.resources) + len(record.users)
    directed = csr_array(
        (np.ones(len(starts), np.int32), (starts, ends)), shape=(node_count, node_count)
    )
    return directed + directed.T


def _build_graph(inflows: SparseRows, degrees: Floats, tag_count: int) -> SlicedGraph:
    """Recover the integer edge weights from `inflows`, which is what model files store."""
    adjacency = replace(inflows, values=np.rint(inflows.values * degrees[inflows.ids] / DAMPING))
    return SlicedGraph.from_adjacency(adjacency, DAMPING / degrees, tag_count)
