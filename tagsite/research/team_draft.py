"""Team-draft interleaving (Radlinski, Kurup and Joachims, CIKM 2008)."""

from collections.abc import Sequence
from random import Random


def draft_teams(
    rankings: Sequence[Sequence[str]], cutoffs: Sequence[int], rng: Random
) -> dict[str, int]:
    """Merge two `rankings`. Return the merged keys in order, each with its ranking's index.

    In each round the two teams, in random order, pick their best key that is not yet taken. The
    result is as long as the longer ranking. Its cutoff is the larger of `cutoffs`, and above that
    a team picks only from above its own cutoff.
    """
    teams: dict[str, int] = {}
    length = max(map(len, rankings))
    while len(teams) < length:
        for team in rng.sample((0, 1), 2):
            end = cutoffs[team] if len(teams) < max(cutoffs) else None
            key = next((key for key in rankings[team][:end] if key not in teams), None)
            if key is not None and len(teams) < length:
                teams[key] = team
    return teams
