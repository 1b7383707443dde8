"""Everything that a moderator can change, as a key-value store.

A change set records the old value of each key that it changed, and undo writes those back.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from tagsite.catalog import tag_counts
from tagsite.catalog.models import Tag
from tagsite.core import db
from tagsite.moderation.models import Proposal
from tagsite.moderation.queues import proposals


class StateField(StrEnum):
    NAME = "name"
    FIXED_NAME = "fixed_name"
    STATE = "state"
    ALIAS_OF = "alias_of"
    REVIEWED = "reviewed"
    DISMISSED = "dismissed"  # with the newer tag
    SUPPRESSED = "suppressed"  # with the entered tag
    PROPOSAL = "proposal"  # with the resource


class StateKey(NamedTuple):
    field: str
    tag_id: int
    other_id: int | None = None


# Fields that are true while a row exists: the row's table, and its columns for the key's ids.
ROW_BACKED_FIELDS: dict[str, tuple[str, list[str]]] = {
    StateField.REVIEWED: ("moderation_review", ["tag_id"]),
    StateField.DISMISSED: ("moderation_dismissal", ["tag_id", "other_id"]),
    StateField.SUPPRESSED: ("suggestions_suppressedpair", ["tag_id", "given_id"]),
}


class TagState(dict[StateKey, Any]):
    """The current state of `tag_ids`, and of the proposals for `resource_ids`."""

    def __init__(self, tag_ids: Collection[int], resource_ids: Collection[int] = ()) -> None:
        ids = list(tag_ids)
        rows = Tag.objects.filter(pk__in=ids).values_list(
            "pk", "name", "fixed_name", "state", "alias_of"
        )
        for tag_id, name, fixed_name, state, alias_of in rows:
            self[StateKey(StateField.FIXED_NAME, tag_id)] = fixed_name
            self[StateKey(StateField.NAME, tag_id)] = name
            self[StateKey(StateField.STATE, tag_id)] = state
            self[StateKey(StateField.ALIAS_OF, tag_id)] = alias_of
        for field, (table, names) in ROW_BACKED_FIELDS.items():
            query = f"SELECT {', '.join(names)} FROM {table} WHERE tag_id = ANY(%(ids)s)"
            self.update((StateKey(field, *row), True) for row in db.fetch_rows(query, ids=ids))
        proposed = Proposal.objects.filter(resource__in=resource_ids)
        for tag_id, resource_id, status in proposed.values_list("tag", "resource", "status"):
            self[StateKey(StateField.PROPOSAL, tag_id, resource_id)] = status

    def __missing__(self, key: StateKey) -> Any:
        return Proposal.Status.PENDING if key.field == StateField.PROPOSAL else False


def write_state(collection_id: int, values: Mapping[StateKey, Any]) -> None:
    """Write `values` and update the tag counts. Requires `revisions.lock_collection`."""
    by_field: dict[str, dict[StateKey, Any]] = defaultdict(dict)
    for key, value in values.items():
        by_field[key.field][key] = value
    for field, field_values in by_field.items():
        if field in ROW_BACKED_FIELDS:
            _write_rows(*ROW_BACKED_FIELDS[field], field_values)
        elif field == StateField.ALIAS_OF:
            _write_aliases(field_values)
        elif field != StateField.PROPOSAL:
            _write_column(field, field_values)
    # Last, because it adjusts counts that a merge may just have changed.
    if decided := by_field.get(StateField.PROPOSAL):
        statuses = {(key.other_id or 0, key.tag_id): status for key, status in decided.items()}
        proposals.set_statuses(collection_id, statuses)


def _write_column(column: str, values: Mapping[StateKey, str]) -> None:
    db.execute(
        f"""
        UPDATE catalog_tag tag SET {column} = new.value
        FROM unnest(%(ids)s::bigint[], %(values)s::text[]) AS new(id, value) WHERE tag.id = new.id
        """,
        ids=[key.tag_id for key in values],
        values=list(map(str, values.values())),
    )


def _write_aliases(targets: Mapping[StateKey, int | None]) -> None:
    """`aliased_at` tells serving which snapshots know the alias as a tag of its own."""
    ids = [key.tag_id for key in targets]
    former_targets = db.fetch_rows(
        """
        UPDATE catalog_tag tag SET alias_of_id = new.target, aliased_at =
            CASE WHEN new.target IS NOT NULL THEN coalesce(old.aliased_at, clock_timestamp()) END
        FROM unnest(%(ids)s::bigint[], %(targets)s::bigint[]) AS new(id, target)
        JOIN catalog_tag old USING (id)
        WHERE tag.id = new.id
        RETURNING old.canonical_id
        """,
        ids=ids,
        targets=list(targets.values()),
    )
    tag_counts.recount_uses({*ids, *(target for (target,) in former_targets)})


def _write_rows(table: str, columns: list[str], values: Mapping[StateKey, bool]) -> None:
    names = ", ".join(columns)
    db.execute(
        f"""
        WITH new AS (
            SELECT * FROM unnest(%(tags)s::bigint[], %(others)s::bigint[], %(values)s::bool[])
                AS new({", ".join([*columns, "unused"][:2])}, is_set)
        ), added AS (
            INSERT INTO {table} ({names}) SELECT {names} FROM new WHERE is_set
        )
        DELETE FROM {table} WHERE ({names}) IN (SELECT {names} FROM new WHERE NOT is_set)
        """,
        tags=[key.tag_id for key in values],
        others=[key.other_id for key in values],
        values=list(values.values()),
    )
