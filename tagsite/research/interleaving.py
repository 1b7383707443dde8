"""Merging two recommenders' responses into the one that an interleaving experiment serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from tagsite.research.models import INTERLEAVED
from tagsite.research.team_draft import draft_teams
from tagsite.suggestions.serving import SuggestionResponse


@dataclass(frozen=True, kw_only=True)
class InterleavedResponse(SuggestionResponse):
    teams: list[int]  # for each suggestion, the index of the arm that contributed it
    team_snapshot_ids: list[int | None]


def interleave_responses(responses: Sequence[SuggestionResponse], seed: str) -> InterleavedResponse:
    """Merge the two arms' `responses`. The same `seed` gives the same order of picks."""
    items = [{item.key: item for item in response.suggestions} for response in responses]
    cutoffs = [sum(item.chosen for item in response.suggestions) for response in responses]
    teams = draft_teams([list(item_by_key) for item_by_key in items], cutoffs, Random(seed))
    suggestions = [
        items[team][key]._replace(chosen=index < max(cutoffs))
        for index, (key, team) in enumerate(teams.items())
    ]
    return InterleavedResponse(
        suggestions=suggestions,
        method=INTERLEAVED,
        is_fallback=any(response.is_fallback for response in responses),
        note=None if suggestions else responses[0].note,
        teams=list(teams.values()),
        team_snapshot_ids=[response.snapshot_id for response in responses],
    )
