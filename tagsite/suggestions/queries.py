"""The queries that a suggestion request runs before ranking."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tagsite.core import prepared
from tagsite.suggestions.history import HISTORY, HISTORY_SIZE, History, decode_history
from tagsite.suggestions.models import Snapshot

MAX_UNSUGGESTED_KEYS = 100

# The ready snapshots: those of `recommender` or else of the live one, then the fallbacks.
SNAPSHOTS = """
    SELECT json_agg(
        json_build_array(
            snapshot.id, recommender_id, snapshot.method, file, size, started_at, is_requested
        )
        ORDER BY is_requested DESC, is_live DESC, snapshot.id DESC
    )::text
    FROM suggestions_recommender recommender
    JOIN suggestions_snapshot snapshot ON recommender_id = recommender.id AND state = 'ready'
    CROSS JOIN coalesce(recommender.id = %(recommender)s::bigint, is_live) AS is_requested
    WHERE collection_id = %(collection)s AND (NOT has_synthetic_data OR EXISTS (
        SELECT FROM catalog_source WHERE collection_id = %(collection)s AND is_synthetic
    ))
"""
# For each of `keys`, its canonical tag and all of that tag's aliases.
ALIAS_GROUPS = """
    SELECT json_agg(json_build_array(requested.key, member.key, member.aliased_at))::text
    FROM catalog_tag requested, LATERAL (
        SELECT key, CASE WHEN alias_of_id IS NOT NULL THEN aliased_at END AS aliased_at
        FROM catalog_tag WHERE canonical_id = requested.canonical_id ORDER BY id
    ) AS member
    WHERE requested.collection_id = %(collection)s AND requested.key = ANY(%(keys)s::text[])
"""
# The tags that a moderator has suppressed after any of `input_keys`, with their aliases.
# Nested arrays force index lookups, whatever the planner estimates for a generic plan.
SUPPRESSED_KEYS = """
    SELECT key FROM catalog_tag WHERE canonical_id = ANY(ARRAY(
        SELECT (SELECT canonical_id FROM catalog_tag WHERE id = pair.tag_id)
        FROM suggestions_suppressedpair pair WHERE given_id = ANY(ARRAY(
            SELECT id FROM catalog_tag WHERE canonical_id = ANY(ARRAY(
                SELECT canonical_id FROM catalog_tag
                WHERE collection_id = %(collection)s AND key = ANY(%(input_keys)s::text[])
            ))
        ))
    ))
"""
# Models still rank the tags that are never suggested. The most used are excluded before the
# cutoff, and post-filtering removes the others.
UNSUGGESTED_KEYS = """
    SELECT key FROM catalog_tag
    WHERE collection_id = %(collection)s AND state = 'unsuggested' AND uses > 0
    ORDER BY uses DESC, key LIMIT %(max_unsuggested)s
"""
# The tags that `account` has muted, with the other members of their alias groups.
MUTED_KEYS = """
    SELECT unnest(muted.key COLLATE "C" || ARRAY(
        SELECT key FROM catalog_tag WHERE canonical_id = (
            SELECT canonical_id FROM catalog_tag
            WHERE collection_id = %(collection)s AND key = muted.key COLLATE "C"
        )
    ))
    FROM suggestions_mutedtag muted WHERE account_id = %(account)s
"""
# One statement for all of them, because a round trip costs more than any of these queries.
_CONTEXT = f"""
    SELECT ({SNAPSHOTS}), ({HISTORY}), ({ALIAS_GROUPS}),
        ARRAY({SUPPRESSED_KEYS}) || ARRAY({UNSUGGESTED_KEYS}) || ARRAY({MUTED_KEYS})
"""


class _SnapshotRow(NamedTuple):
    id: int
    recommender_id: int
    method: str
    file: str
    size: int
    started_at: datetime
    is_requested: bool


class SnapshotCandidates(NamedTuple):
    snapshots: tuple[Snapshot, ...]  # in order of preference
    primary_id: int | None  # the requested recommender's newest; any other is a fallback


class AliasGroupMember(NamedTuple):
    requested_key: str
    key: str
    aliased_at: datetime | None  # None for the canonical tag


class SuggestionContext(NamedTuple):
    candidates: SnapshotCandidates
    history: History
    alias_groups: list[AliasGroupMember]  # of the input and rejected tags
    suppressed_keys: list[str]


def load_context(
    collection_id: int,
    *,
    recommender_id: int | None,
    account_id: int | None,
    tagger_id: int | None,
    resource_id: int | None,
    input_keys: list[str],
    rejected_keys: list[str],
) -> SuggestionContext:
    [(snapshots, history, alias_groups, suppressed_keys)] = prepared.fetch_rows(
        _CONTEXT,
        collection=collection_id,
        recommender=recommender_id,
        account=account_id,
        tagger=tagger_id,
        resource=resource_id,
        history_size=HISTORY_SIZE,
        input_keys=input_keys,
        keys=input_keys + rejected_keys,
        max_unsuggested=MAX_UNSUGGESTED_KEYS,
    )
    return SuggestionContext(
        _decode_candidates(snapshots),
        decode_history(history, tagger_id),
        msgspec.json.decode(alias_groups or "[]", type=list[AliasGroupMember]),
        suppressed_keys,
    )


def load_candidates(collection_id: int, recommender_id: int | None) -> SnapshotCandidates:
    rows = prepared.fetch_rows(SNAPSHOTS, collection=collection_id, recommender=recommender_id)
    return _decode_candidates(rows[0][0])


@lru_cache  # The JSON changes only with a rebuild, so requests share the model instances.
def _decode_candidates(snapshots_json: str | None) -> SnapshotCandidates:
    rows = msgspec.json.decode(snapshots_json or "[]", type=list[_SnapshotRow])
    snapshots = (Snapshot(**dict(zip(row._fields[:-1], row, strict=False))) for row in rows)
    primary_id = next((row.id for row in rows if row.is_requested), None)
    return SnapshotCandidates(tuple(snapshots), primary_id)
