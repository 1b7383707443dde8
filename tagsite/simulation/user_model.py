"""A simulated tagger, who intends to enter one post's tags and reads lists from the top."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

# As in the widget: the size of a request, and how many are shown if the method chose none.
LIST_LENGTH = 20
DEFAULT_VISIBLE_COUNT = 5
CONTINUE_PROBABILITY = 0.85
REJECT_PROBABILITY = 0.1
MAX_REQUESTS = 12


class SuggestionList(NamedTuple):
    id: Any
    keys: list[str]
    chosen_count: int


class SimulatedTagging(NamedTuple):
    events: list[dict[str, Any]]  # as the API takes them, without `id` and `sequence`
    tags: list[str]


def simulate_tagging(
    target_tags: Sequence[str],
    suggest: Callable[[list[str], list[str]], SuggestionList],
    rng: Random,
) -> SimulatedTagging:
    """Accept the `target_tags` that are seen or, if a list has none, type the next one.

    `suggest` takes the input tags and the rejected tags.
    """
    remaining_tags, input_tags, rejected_tags = list(target_tags), list[str](), list[str]()
    events: list[dict[str, Any]] = []
    for _ in range(MAX_REQUESTS):
        suggestions = suggest(input_tags, rejected_tags)
        seen_keys = suggestions.keys[: _draw_seen_count(suggestions, rng)]
        list_id = suggestions.id if seen_keys else None
        if seen_keys:
            events.append({"kind": "seen", "list": list_id, "count": len(seen_keys)})
        added_tags = [key for key in seen_keys if key in remaining_tags]
        for key in seen_keys:
            if key in added_tags:
                events.append({"kind": "accept", "list": list_id, "tag": key})
            elif rng.random() < REJECT_PROBABILITY:
                events.append({"kind": "reject", "list": list_id, "tag": key})
                rejected_tags.append(key)
        if not added_tags:
            added_tags = remaining_tags[:1]
            events.append({"kind": "typed", "list": list_id, "tag": added_tags[0]})
        input_tags += added_tags
        remaining_tags = [key for key in remaining_tags if key not in added_tags]
        if not remaining_tags:
            break
    return SimulatedTagging(events, input_tags + remaining_tags)


def _draw_seen_count(suggestions: SuggestionList, rng: Random) -> int:
    visible_count = suggestions.chosen_count or min(len(suggestions.keys), DEFAULT_VISIBLE_COUNT)
    seen_count = 1
    while seen_count < visible_count and rng.random() < CONTINUE_PROBABILITY:
        seen_count += 1
    return min(seen_count, visible_count)
