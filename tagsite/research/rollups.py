"""Keeping the dashboard's daily rollups up to date with the log.

Every write marks its tagging as pending. A refresh recounts that tagger's whole day, so the result
does not depend on the order of the writes, or on duplicates.
"""

from collections import Counter, defaultdict
from datetime import date
from time import monotonic
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from tagsite.core import db
from tagsite.research.event_log import erasure, reader
from tagsite.research.event_log.attribution import ACCEPTED, UNSEEN, Attribution
from tagsite.research.event_log.reader import READABLE, ImpressionRow, Record, TaggingRow
from tagsite.research.filters import to_utc_date
from tagsite.research.measures import COUNTS, POSITIONS
from tagsite.research.models import NO_SUGGESTIONS, RollupRefresh, Tagging

State = Tagging.RollupState
BATCH_SIZE = 300
# OFFSET 0 and the nested arrays force one index lookup for each tagger and day.
SELECT_TAGGING_IDS = """
    SELECT tagging.id FROM unnest(%s::bigint[], %s::date[]) AS target(tagger, day), LATERAL (
        SELECT id FROM research_tagging
        WHERE tagger_id = target.tagger
          AND started_at >= day::timestamp AT TIME ZONE 'UTC'
          AND started_at < (day + 1)::timestamp AT TIME ZONE 'UTC'
        OFFSET 0
    ) AS tagging
"""
DELETE_ROLLUPS = """
    DELETE FROM research_dailyrollup WHERE id = ANY(ARRAY(
        SELECT unnest(ARRAY(
            SELECT id FROM research_dailyrollup WHERE tagger_id = target.tagger AND day = target.day
        ))
        FROM unnest(%(tagger_ids)s::bigint[], %(days)s::date[]) AS target(tagger, day)
    ))
"""


class _RollupKey(NamedTuple):
    """The fields of a `DailyRollup` other than `counts`."""

    tagger_id: int
    day: date
    collection_id: int
    experiment_id: int | None
    arm_id: int | None
    is_staff: bool
    is_simulated: bool
    is_readable: bool
    method: str
    snapshot_id: int | None


def refresh_rollups(timeout: float = float("inf")) -> bool:
    """Count the pending taggings. Return False if `timeout` seconds passed first."""
    start_time, deadline = timezone.now(), monotonic() + timeout
    _invalidate_privacy_changes()
    pending = Tagging.objects.filter(rollup_state=State.PENDING, started_at__lte=start_time)
    rows = pending.order_by("started_at", "pk").values_list("tagger", "started_at", "pk")
    # Keyset pagination ends the loop even if concurrent writes keep taggings pending.
    next_page = Q()
    while batch := list(rows.filter(next_page)[:BATCH_SIZE]):
        if monotonic() > deadline:
            return False
        _recount_days({(tagger_id, to_utc_date(time)) for tagger_id, time, _ in batch})
        _, time, pk = batch[-1]
        next_page = Q(started_at__gte=time) & ~Q(started_at=time, pk__lte=pk)
    RollupRefresh.objects.update_or_create(pk=1, defaults={"refreshed_at": start_time})
    return True


@transaction.atomic
def _invalidate_privacy_changes() -> None:
    erasure.lock_rollups()
    is_stale = Q(~READABLE, rollup_state=State.COUNTED) | Q(READABLE, rollup_state=State.EXCLUDED)
    Tagging.objects.filter(is_stale).update(rollup_state=State.PENDING)


@transaction.atomic
def _recount_days(tagger_days: set[tuple[int, date]]) -> None:
    erasure.lock_rollups()
    tagger_ids, days = map(list, zip(*tagger_days, strict=True))
    rollups: dict[_RollupKey, Counter[str]] = defaultdict(Counter)
    counted_taggings = []
    taggings = Tagging.objects.filter(pk__in=RawSQL(SELECT_TAGGING_IDS, [tagger_ids, days]))
    for record in reader.iter_records(taggings):
        _add_record(record, rollups)
        counted_taggings.append(record.tagging)

    db.execute(DELETE_ROLLUPS, tagger_ids=tagger_ids, days=days)
    statement = f"COPY research_dailyrollup ({', '.join(_RollupKey._fields)}, counts) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        for key, counts in rollups.items():
            array_literal = "{" + ",".join(str(counts.get(name, 0)) for name in COUNTS) + "}"
            copy.write_row((*key, array_literal))
    # Last, because its row locks block suggestion requests until the commit.
    _mark_counted(counted_taggings)


def _mark_counted(taggings: list[TaggingRow]) -> None:
    """Update `rollup_state`, except where `write_count` has changed since the row was read."""
    db.execute(
        """
        UPDATE research_tagging tagging SET rollup_state = counted.state
        FROM unnest(%(ids)s::uuid[], %(write_counts)s::int[], %(states)s::text[])
            AS counted(id, write_count, state)
        WHERE tagging.id = ANY(%(ids)s::uuid[]) AND tagging.id = counted.id
          AND tagging.write_count = counted.write_count AND tagging.rollup_state <> counted.state
        """,
        ids=[row.id for row in taggings],
        write_counts=[row.write_count for row in taggings],
        states=[(State.COUNTED if row.is_readable else State.EXCLUDED).value for row in taggings],
    )


def _add_record(record: Record, rollups: dict[_RollupKey, Counter[str]]) -> None:
    """A tagging counts for its first impression's model, and a tag for the first that has it."""
    tagging, attribution = record.tagging, Attribution(record)
    tagging_key = (
        *(tagging.tagger_id, to_utc_date(tagging.started_at), tagging.collection_id),
        *(tagging.experiment_id, tagging.arm_id),
        *(tagging.is_staff, tagging.is_simulated, tagging.is_readable),
    )

    def get_counts(impression: ImpressionRow | None) -> Counter[str]:
        model = (impression.method, impression.snapshot_id) if impression else ("", None)
        return rollups[_RollupKey(*tagging_key, *model)]

    _count_tagging(get_counts(next(iter(record.impressions), None)), attribution)
    counts_by_impression = {row.id: get_counts(row) for row in record.impressions}
    saved_keys = attribution.saved_keys
    for impression, actions in attribution.impressions:
        if impression.method != NO_SUGGESTIONS:
            _count_impression(counts_by_impression[impression.id], impression, actions, saved_keys)
    for key, tag_action in attribution.get_tag_actions().items():
        counts = counts_by_impression[tag_action.first_impression.id]
        counts["tag_served"] += 1
        if tag_action.action != UNSEEN:
            _count_seen(counts, "tag", key, tag_action.action, saved_keys)
        if tag_action.action == ACCEPTED and tag_action.team is not None:
            counts.update(credits=1, second_arm_credits=tag_action.team)


def _count_tagging(counts: Counter[str], attribution: Attribution) -> None:
    counts["taggings"] += 1
    if outcome := attribution.count_outcome():
        counts.update(outcome._asdict(), saved=1)
    if not attribution.record.tagging.is_edit:
        counts["first_taggings"] += 1
        if outcome:
            counts.update(first_saved=1, first_saved_tags=outcome.saved_tags)


def _count_impression(
    counts: Counter[str], impression: ImpressionRow, actions: list[str], saved_keys: set[str] | None
) -> None:
    counts["impressions"] += 1
    counts["fallbacks"] += impression.is_fallback
    counts["empty_impressions"] += not actions
    counts["entry_served"] += len(actions)
    for position, action in enumerate(actions, start=1):
        if action != UNSEEN:
            _count_seen(counts, "entry", impression.tag_keys[position - 1], action, saved_keys)
            if position in POSITIONS:
                counts[f"seen_at_{position}"] += 1
                counts[f"accepted_at_{position}"] += action == ACCEPTED


def _count_seen(
    counts: Counter[str], unit: str, key: str, action: str, saved_keys: set[str] | None
) -> None:
    counts[f"{unit}_seen"] += 1
    counts[f"{unit}_{action}"] += 1
    if action == ACCEPTED and saved_keys is not None:
        counts[f"{unit}_accepted_in_saved"] += 1
        counts[f"{unit}_kept"] += key in saved_keys
