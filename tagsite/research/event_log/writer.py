"""Writing the log. The first impression, event or outcome to arrive creates its tagging."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from recommender.explanations import is_from_description, is_from_file
from recommender.normalization import make_tag_key, make_tag_keys, normalize_tag_name
from tagsite.accounts.models import User
from tagsite.catalog.models import Assignment, Resource, Tag
from tagsite.core import db, prepared
from tagsite.research import experiments
from tagsite.research.event_log import erasure
from tagsite.research.experiments import Treatment
from tagsite.research.interleaving import InterleavedResponse
from tagsite.research.models import EARLIER, Event, Impression, Outcome, Tagging
from tagsite.suggestions.serving import SuggestionRequest, SuggestionResponse

# Per tagging. Past these limits nothing more is logged, but suggestions and saving still work.
MAX_REQUESTS = 5_000
MAX_EVENTS = 10_000
CLICK_KINDS = (Event.Kind.ACCEPT, Event.Kind.REJECT)


@dataclass(frozen=True, kw_only=True)
class TaggingContext:
    """The ids under which a consenting user's request is logged."""

    tagging_id: uuid.UUID
    collection_id: int
    tagger_id: int
    resource_id: int | None = None
    client: str = Tagging.Client.PAGE
    is_staff: bool = False


# `tagging` has a row only if the user still consents and owns the tagging. With the lock on the
# account, an opt-out either waits for this write and erases it, or commits first and prevents it.
# DO UPDATE, unlike DO NOTHING, also returns a row that a concurrent request has just inserted.
UPSERT_TAGGING = """
    consenting_tagger AS (
        SELECT FROM catalog_tagger tagger
        WHERE id = %(tagger_id)s AND (account_id IS NULL OR (
            SELECT has_research_consent FROM accounts_user WHERE id = tagger.account_id FOR SHARE
        ))
    ), tagging AS (
        INSERT INTO research_tagging AS old (
            id, collection_id, tagger_id, resource_id, experiment_id, arm_id, client, is_staff,
            is_simulated, is_edit
        )
        SELECT
            %(tagging_id)s, %(collection_id)s, %(tagger_id)s, %(resource_id)s::bigint,
            %(experiment_id)s::bigint, %(arm_id)s::bigint, %(client)s, %(is_staff)s, EXISTS (
                SELECT FROM research_simulation WHERE collection_id = %(collection_id)s
            ), EXISTS (
                SELECT FROM catalog_post post
                JOIN catalog_resource resource ON resource.id = post.resource_id
                WHERE post.resource_id = %(resource_id)s::bigint
                  AND post.tagger_id = %(tagger_id)s AND NOT resource.is_draft
            )
        FROM consenting_tagger
        ON CONFLICT (id) DO UPDATE SET
            resource_id = coalesce(old.resource_id, excluded.resource_id),
            is_edit = old.is_edit OR (old.resource_id IS NULL AND excluded.is_edit),
            write_count = old.write_count + 1,
            rollup_state = 'pending'
        WHERE old.tagger_id = excluded.tagger_id
          AND coalesce(old.resource_id = excluded.resource_id, true)
        RETURNING id, write_count, (experiment_id, arm_id) IS NOT DISTINCT FROM (
            %(experiment_id)s::bigint, %(arm_id)s::bigint
        ) AS has_same_treatment
    )
"""
SELECT_TAGGING = "SELECT id, has_same_treatment FROM consenting_tagger LEFT JOIN tagging ON true"
IMPRESSION_COLUMNS = ", ".join(
    field.attname for field in Impression._meta.concrete_fields if field.name != "served_at"
)
INSERT_IMPRESSION = f"""
    WITH {UPSERT_TAGGING}, impression AS (
        INSERT INTO research_impression ({IMPRESSION_COLUMNS})
        SELECT {IMPRESSION_COLUMNS} FROM json_populate_record(NULL::research_impression, %(row)s)
        WHERE EXISTS (
            SELECT FROM tagging WHERE has_same_treatment AND write_count <= %(max_write_count)s
        )
    ) {SELECT_TAGGING}
"""


def record_impression(
    context: TaggingContext,
    treatment: Treatment,
    impression_id: uuid.UUID,
    request: SuggestionRequest,
    response: SuggestionResponse,
    latency_ms: float,
) -> bool:
    """Return False if the user has opted out, or a concurrent request set another treatment."""
    suggestions = response.suggestions
    interleaved = response if isinstance(response, InterleavedResponse) else None
    # One JSON value, because psycopg takes longer to adapt the arrays than PostgreSQL to insert.
    row = {
        "id": impression_id,
        "tagging_id": context.tagging_id,
        "input_keys": request.input_keys,
        "rejected_keys": request.rejected_keys,
        "method": response.method or "",
        "snapshot_id": response.snapshot_id,
        "is_fallback": response.is_fallback,
        "latency_ms": latency_ms,
        "tag_ids": [item.tag_id for item in suggestions],
        "tag_keys": [item.key for item in suggestions],
        "tag_names": [item.tag for item in suggestions],
        "scores": [item.score for item in suggestions],
        "chosen_count": sum(item.chosen for item in suggestions),
        "title_keys": [item.key for item in suggestions if item.is_in_text],
        "private_keys": [item.key for item in suggestions if item.is_private],
        "file_keys": [
            item.key
            for item in suggestions
            if is_from_file(item.reason) or is_from_description(item.reason)
        ],
        "teams": interleaved.teams if interleaved else [],
        "team_snapshot_ids": interleaved.team_snapshot_ids if interleaved else [],
    }
    rows = prepared.fetch_rows(
        INSERT_IMPRESSION,
        **vars(context),
        experiment_id=treatment.experiment_id,
        arm_id=treatment.arm_id,
        max_write_count=MAX_REQUESTS,
        row=msgspec.json.encode(row).decode(),
    )
    _check_ownership(rows)
    return any(has_same_treatment for _id, has_same_treatment in rows)


@transaction.atomic
def record_events(
    context: TaggingContext, events: Sequence[Mapping[str, Any]], *, is_edit: bool = False
) -> dict[uuid.UUID, str]:
    """Store the valid `events`, and return an error message for each of the others, by id.

    `is_edit` is the client's claim, which a confirmed outcome overrides.
    """
    if (tagging := _upsert_tagging(context)) is None:
        return {}
    if is_edit and not _has_confirmed_outcome(tagging):
        Tagging.objects.filter(pk=tagging.pk).update(is_edit=True)
    if tagging.events.count() + len(events) > MAX_EVENTS:
        return {data["id"]: _("A tagging takes at most %d events.") % MAX_EVENTS for data in events}
    impression_ids = {data["list"] for data in events if data.get("list")}
    impressions = tagging.impressions.filter(pk__in=impression_ids)
    keys_by_impression = dict(impressions.values_list("pk", "tag_keys"))
    errors, valid_events = {}, []
    for data in events:
        event = Event(
            id=data["id"],
            tagging=tagging,
            sequence=data["sequence"],
            impression_id=data.get("list"),
            kind=data["kind"],
            key="" if data["kind"] == Event.Kind.SEEN else make_tag_key(data.get("tag") or ""),
            client_time=data.get("time"),
        )
        served_keys = keys_by_impression.get(event.impression_id) if event.impression_id else None
        is_unattributed = event.kind in CLICK_KINDS and event.impression_id is None
        if is_unattributed and (source := _find_source_impression(tagging, event.key)):
            served_keys = source.tag_keys
            # An impression of a previous tagging validates the event, but is not linked to it.
            event.impression_id = source.pk if source.tagging_id == tagging.pk else None
        if error_message := _get_event_error(event, served_keys):
            errors[event.id] = error_message
            continue
        if event.kind == Event.Kind.SEEN and served_keys is not None:
            event.seen_count = min(data.get("count") or len(served_keys), len(served_keys))
        valid_events.append(event)
    Event.objects.bulk_create(valid_events, ignore_conflicts=True)
    return errors


@transaction.atomic
def record_outcome(
    context: TaggingContext,
    tags: Sequence[str],
    origins: Mapping[str, str],
    *,
    previous_tags: Sequence[str] | None = None,
    confirmed: bool = True,
) -> None:
    """Store the saved `tags`. Calls after the first `confirmed` one change nothing.

    `previous_tags` are the tags before an edit, and None for the tagger's first save.
    """
    if (tagging := _upsert_tagging(context)) is None or _has_confirmed_outcome(tagging):
        return
    if confirmed:
        Tagging.objects.filter(pk=tagging.pk).update(is_edit=previous_tags is not None)
    origin_by_key = {make_tag_key(name): origin for name, origin in origins.items()}
    origin_by_key |= dict.fromkeys(make_tag_keys(previous_tags or ()), EARLIER)
    name_by_key = {make_tag_key(name): normalize_tag_name(name) for name in tags}
    keys = list(make_tag_keys(tags))
    added_keys = {key for key in keys if origin_by_key.get(key) != EARLIER}
    Outcome.objects.filter(pk=tagging.pk).delete()
    Outcome.objects.create(
        tagging=tagging,
        keys=keys,
        names=[name_by_key[key] for key in keys],
        origins=[origin_by_key.get(key, Assignment.Origin.TYPED) for key in keys],
        new_keys=_find_new_keys(context, added_keys),
        is_confirmed=confirmed,
    )


def link_resource(context: TaggingContext) -> None:
    """Set the resource of a tagging that began during the upload, so that its privacy applies."""
    unlinked = Tagging.objects.filter(
        pk=context.tagging_id, tagger=context.tagger_id, resource=None
    )
    unlinked.update(resource=context.resource_id, rollup_state=Tagging.RollupState.PENDING)


def mark_abandoned(draft: Resource) -> None:
    """Keep the taggings of a discarded `draft` readable, unless it is private."""
    if draft.is_draft and not draft.is_private:
        Tagging.objects.filter(resource=draft).update(resource=None)


@transaction.atomic
def set_consent(account: User, *, has_research_consent: bool) -> None:
    """Opting out erases everything that was logged for `account`."""
    account.has_research_consent = has_research_consent
    account.save(update_fields=["has_research_consent"])
    if not has_research_consent:
        erasure.erase_taggers(account.taggers.all())


def _upsert_tagging(context: TaggingContext) -> Tagging | None:
    """Create or lock the tagging's row. Return None if the user has opted out."""
    treatment = experiments.assign_treatment(
        context.collection_id, context.tagger_id, context.tagging_id
    )
    rows = db.fetch_rows(
        f"WITH {UPSERT_TAGGING} {SELECT_TAGGING}",
        **vars(context),
        experiment_id=treatment.experiment_id,
        arm_id=treatment.arm_id,
    )
    _check_ownership(rows)
    return Tagging(pk=context.tagging_id) if rows else None


def _has_confirmed_outcome(tagging: Tagging) -> bool:
    """Free of races after `_upsert_tagging`, which locks the tagging's row."""
    return Outcome.objects.filter(pk=tagging.pk, is_confirmed=True).exists()


def _find_source_impression(tagging: Tagging, key: str) -> Impression | None:
    """Return the latest impression with `key`: of `tagging`, or else of its tagger and resource.

    A client that restores stored rejections no longer knows which impression served them.
    """
    impressions = Impression.objects.filter(tag_keys__contains=[key]).order_by("-served_at")
    if impression := impressions.filter(tagging=tagging).first():
        return impression
    tagger_id, resource_id = Tagging.objects.values_list("tagger", "resource").get(pk=tagging.pk)
    if resource_id is None:
        return None
    return impressions.filter(tagging__tagger=tagger_id, tagging__resource=resource_id).first()


def _check_ownership(rows: list[tuple[Any, ...]]) -> None:
    """Check the result of SELECT_TAGGING, which is empty if the user has opted out."""
    if rows and rows[0][0] is None:
        raise PermissionDenied(_("That tagging belongs to another person or another resource."))


def _find_new_keys(context: TaggingContext, keys: set[str]) -> list[str]:
    """Return the `keys` that no other public resource has. The save is already counted."""
    assignments = Assignment.objects.filter(
        post__resource=context.resource_id, post__resource__is_public=True
    )
    resource_tag_ids = set(assignments.values_list("tag__canonical_id", flat=True))
    tags = Tag.objects.filter_by_keys(context.collection_id, keys)
    rows = tags.values_list("key", "canonical_id", Coalesce("alias_of__uses", "uses"))
    used_keys = {key for key, tag_id, uses in rows if uses > (tag_id in resource_tag_ids)}
    return sorted(keys - used_keys)


def _get_event_error(event: Event, served_keys: list[str] | None) -> str | None:
    requires_impression = event.kind in (Event.Kind.SEEN, *CLICK_KINDS)
    if served_keys is None and (requires_impression or event.impression_id):
        return _("No such list was served in this tagging.")
    if event.kind != Event.Kind.SEEN and not event.key:
        return _("This kind of event needs a tag.")
    if event.kind in CLICK_KINDS and event.key not in (served_keys or ()):
        return _("The tag was not in that list.")
    return None
