"""Attributing a tagging's events to its suggestions. Every reader of the log uses this."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tagsite.research.event_log.reader import EventRow, ImpressionRow, Record
from tagsite.research.models import EARLIER

UNSEEN, IGNORED, ACCEPTED, REJECTED, TYPED = "unseen", "ignored", "accepted", "rejected", "typed"
CLICK_ACTIONS = {"accept": ACCEPTED, "reject": REJECTED}
# A longer interval between two requests is idle time, and counts as this long.
MAX_INTERVAL_SECONDS = 60

# An impression's id and a tag's key. The id is None if a previous tagging served the tag.
type Entry = tuple[str | None, str]


class SuggestionAction(NamedTuple):
    """The action on one tag in one tagging, over all the impressions that contain it."""

    action: str
    first_impression: ImpressionRow
    name: str
    # The interleaved arm that is credited: in the impression of the decision, or else the first.
    team: int | None


class Decision(NamedTuple):
    """A user's final decision on a tag in one tagging: ACCEPTED, REJECTED or TYPED."""

    action: str
    impression_id: str | None  # None if a previous tagging of the resource served the tag


class OutcomeCounts(NamedTuple):
    saved_tags: int
    suggested_tags: int
    new_tags: int
    timed_tags: int
    deciseconds: int


class Attribution:
    """One tagging, with an action for each position of each impression."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.saved_keys = set(record.outcome.keys) if record.outcome else None
        self.decisions: dict[str, Decision] = {}
        actions = _mark_seen_positions(record)
        tag_keys = {impression.id: impression.tag_keys for impression in record.impressions}
        entry_actions = _apply_events(record.events, tag_keys, actions)
        for (impression_id, key), action in entry_actions.items():
            self.decisions[key] = Decision(action, impression_id)
            if impression_id:
                actions[impression_id][tag_keys[impression_id].index(key)] = action
        self.impressions = [(row, actions[row.id]) for row in record.impressions]

    def get_tag_actions(self) -> dict[str, SuggestionAction]:
        """Return the action on each suggested tag, by key."""
        action_by_key = {
            key: IGNORED
            for impression, actions in self.impressions
            for key, action in zip(impression.tag_keys, actions, strict=True)
            if action != UNSEEN
        }
        action_by_key |= {key: decision.action for key, decision in self.decisions.items()}
        impressions: dict[str | None, ImpressionRow] = {
            row.id: row for row in self.record.impressions
        }
        tag_actions: dict[str, SuggestionAction] = {}
        for impression in self.record.impressions:
            for key, name in zip(impression.tag_keys, impression.tag_names, strict=True):
                if key not in tag_actions:
                    action = action_by_key.get(key, UNSEEN)
                    decision = self.decisions.get(key)
                    source = impressions.get(decision.impression_id) if decision else impression
                    team = source.get_team(key) if source else None
                    tag_actions[key] = SuggestionAction(action, impression, name, team)
        return tag_actions

    def count_outcome(self) -> OutcomeCounts | None:
        """The client reports `origins`, so only a validated accept makes a tag "suggested"."""
        if (outcome := self.record.outcome) is None:
            return None
        # Server timestamps are unaffected by late events, and each change requests an impression.
        request_times = [
            row.served_at for row in self.record.impressions if row.served_at <= outcome.saved_at
        ]
        intervals = [
            min((end - start).total_seconds(), MAX_INTERVAL_SECONDS)
            for start, end in pairwise([*request_times, outcome.saved_at])
        ]
        origins = zip(outcome.keys, outcome.origins, strict=True)
        added_keys = {key for key, origin in origins if origin != EARLIER}
        accepted_keys = {key for key, (action, _) in self.decisions.items() if action == ACCEPTED}
        timed_tags = len(added_keys) - outcome.origins.count("copied") if intervals else 0
        return OutcomeCounts(
            saved_tags=len(added_keys),
            suggested_tags=len(added_keys & accepted_keys),
            new_tags=len(outcome.new_keys),
            timed_tags=timed_tags,
            deciseconds=round(10 * sum(intervals)) if timed_tags else 0,
        )


def _mark_seen_positions(record: Record) -> dict[str, list[str]]:
    """Return UNSEEN or IGNORED for each position. A click implies seen, even if it is undone."""
    seen_counts: dict[str | None, int] = defaultdict(int)
    clicked_keys = defaultdict(list)
    for event in record.events:
        if event.seen_count:
            previous_count = seen_counts[event.impression_id]
            seen_counts[event.impression_id] = max(event.seen_count, previous_count)
        elif event.kind in CLICK_ACTIONS:
            clicked_keys[event.impression_id].append(event.key)
    actions = {}
    for impression in record.impressions:
        seen_count = seen_counts[impression.id]
        unseen_count = len(impression.tag_keys) - seen_count
        actions[impression.id] = [IGNORED] * seen_count + [UNSEEN] * unseen_count
        for key in clicked_keys[impression.id]:
            actions[impression.id][impression.tag_keys.index(key)] = IGNORED
    return actions


def _apply_events(
    events: list[EventRow], tag_keys: dict[str, list[str]], visibility: dict[str, list[str]]
) -> dict[Entry, str]:
    """Return each entry's action that was not undone, in chronological order.

    A "removed" event is not an undo: that tag was accepted, and not kept.
    """
    actions: dict[Entry, str] = {}
    last_clicks: dict[str, Entry] = {}
    for event in events:
        if event.kind == "undo" and event.key in last_clicks:
            actions.pop(last_clicks.pop(event.key), None)
        impression_id, key = entry = event.impression_id, event.key
        if event.kind in CLICK_ACTIONS:
            last_clicks[key] = entry
            actions.pop(entry, None)
            actions[entry] = CLICK_ACTIONS[event.kind]
        elif (
            event.kind == "typed"
            and impression_id in tag_keys
            and key in tag_keys[impression_id]
            and visibility[impression_id][tag_keys[impression_id].index(key)] != UNSEEN
        ):
            actions.pop(entry, None)
            actions[entry] = TYPED
    return actions
