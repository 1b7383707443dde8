"""The result of a ranking stage."""

from collections.abc import Callable
from typing import NamedTuple

from recommender.methods.blend.cutoff import Cutoff
from recommender.structures import Floats, Ints


class ScoredTags(NamedTuple):
    tags: Ints
    probabilities: Floats
    cutoff: Cutoff  # the one that was fitted to such probabilities
    explain: Callable[[int], str]  # returns the reason for an index into `tags`
