"""Applying and undoing change sets. Every moderation page, file and button calls this module."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, Max, Min, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from tagsite.accounts.models import User
from tagsite.catalog import revisions, vocabulary
from tagsite.catalog.models import Resource, Tag
from tagsite.core import locks
from tagsite.moderation import tag_state
from tagsite.moderation.change_validation import Change, ChangeError, ChangePlan, validate_change
from tagsite.moderation.models import ChangeAction, ChangeSet, Edit
from tagsite.moderation.tag_state import StateField, StateKey, TagState
from tagsite.suggestions import lifecycle

MAX_CHANGES = 50_000
BATCH_SIZE = 2000
TAG_FIELDS = (StateField.NAME, StateField.STATE, StateField.ALIAS_OF, StateField.REVIEWED)

StateDiff = Mapping[StateKey, tuple[Any, Any]]


class LineError(NamedTuple):
    message: str
    line: int | None = None


class ChangeRejectedError(Exception):
    """Nothing was changed. `conflicts` are the later change sets, if any, that are the cause."""

    def __init__(self, errors: list[LineError], conflicts: Sequence[ChangeSet] = ()) -> None:
        super().__init__(" ".join(line_error.message for line_error in errors[:5]))
        self.errors, self.conflicts = errors, conflicts


def get_latest_id() -> int:
    """Return the newest change set's id, which a page submits as `seen` to detect conflicts."""
    return ChangeSet.objects.aggregate(latest=Max("pk"))["latest"] or 0


@transaction.atomic
def plan_changes(collection_id: int, changes: Sequence[Change]) -> ChangePlan:
    """Return what `apply_changes` would do, and roll back."""
    plan = _build_plan(collection_id, changes, lock=False)
    transaction.set_rollback(True)
    return plan


@transaction.atomic
def apply_changes(
    collection_id: int,
    changes: Sequence[Change],
    *,
    author: User,
    reason: str = "",
    seen: int | None = None,
) -> ChangeSet | None:
    """Apply `changes` atomically. Return None if they have no effect."""
    plan = _build_plan(collection_id, changes, lock=True)
    if not (diff := plan.compute_diff()):
        transaction.set_rollback(True)
        return None
    if seen is not None:
        _check_concurrent_changes(plan, seen, author)
    change_set = ChangeSet(collection_id=collection_id, author=author, reason=reason)
    _commit(change_set, plan.steps, diff)
    vocabulary.delete_unused_tags(plan.hidden_tag_ids)
    return change_set


@transaction.atomic
def undo_change_set(change_set: ChangeSet, *, author: User, reason: str = "") -> ChangeSet:
    """Restore the values that `change_set` replaced, and record that as a new change set."""
    diff = {
        StateKey(field, tag_id, other_id): (after, before)
        for field, tag_id, other_id, before, after in change_set.edits.values_list(
            "field", "tag", "other_id", "before", "after"
        )
    }
    _acquire_locks(key.other_id for key in diff if key.field == StateField.PROPOSAL)
    revisions.lock_collection(change_set.collection_id)
    if existing_undo := ChangeSet.objects.filter(undoes=change_set).first():
        raise ChangeRejectedError(
            [LineError(_("This has been undone already, by %s.") % existing_undo.author_name)],
            [existing_undo],
        )
    current = TagState({key.tag_id for key in diff})
    for key, (_expected, restored) in diff.items():
        # Taggers may respell a name that no rename has fixed, which is not a conflict.
        if (
            key.field == StateField.NAME
            and not current[StateKey(StateField.FIXED_NAME, key.tag_id)]
        ):
            diff[key] = current[key], restored
    _check_dependent_changes(change_set, diff, current)
    reversal = ChangeSet(
        collection_id=change_set.collection_id,
        author=author,
        reason=reason,
        undoes=change_set,
        is_reversal=not change_set.is_reversal,
    )
    _commit(reversal, list(change_set.steps.all()), diff)
    return reversal


def _acquire_locks(resource_ids: Iterable[int | None]) -> None:
    """Serialize change sets, so that ids follow commit order, and lock their resources."""
    locks.acquire_transaction_lock("tagsite moderation")
    resources = Resource.objects.filter(pk__in=set(filter(None, resource_ids))).order_by("pk")
    list(resources.select_for_update(no_key=True).values_list("pk"))


def _build_plan(collection_id: int, changes: Sequence[Change], *, lock: bool) -> ChangePlan:
    errors, valid_changes = [], []
    for change in changes:
        try:
            valid_changes.append(validate_change(change))
        except ChangeError as error:
            errors.append(LineError(str(error), change.line))
    resource_ids = [change.resource_id for change in valid_changes if change.resource_id]
    if lock:
        _acquire_locks(resource_ids)
    names = (name for change in valid_changes for name in (change.tag, change.other) if name)
    ids = vocabulary.ensure_tags(collection_id, names)
    if lock:
        revisions.lock_collection(collection_id)
    plan = ChangePlan(ids, resource_ids)
    for change in valid_changes:
        try:
            plan.add(change)
        except ChangeError as error:
            errors.append(LineError(str(error), change.line))
        if len(plan.steps) > MAX_CHANGES:
            message = _("At most %d changes can be made at once. Split the file.") % MAX_CHANGES
            raise ChangeRejectedError([LineError(message, change.line)])
    if errors:
        raise ChangeRejectedError(sorted(errors, key=lambda line_error: line_error.line or 0))
    return plan


def _check_concurrent_changes(plan: ChangePlan, seen: int, author: User) -> None:
    """Raise if another moderator changed one of the plan's tags after the change set `seen`."""
    subjects = {step.tag_id for step in plan.steps}
    named = subjects | {step.other_id for step in plan.steps}
    later = Edit.objects.filter(change_set__gt=seen, field__in=TAG_FIELDS)
    conflict_ids = {
        change_set_id
        for change_set_id, tag_id, field, after in later.exclude(
            change_set__author=author
        ).values_list("change_set", "tag", "field", "after")
        if tag_id in subjects
        or (tag_id in named and field != StateField.REVIEWED)
        or (field == StateField.ALIAS_OF and after in subjects)
    }
    if conflicts := _list_newest_first(conflict_ids):
        message = _(
            "While your page was open, %s changed the same tag, so nothing was done. "
            "Look at what they did, and try again if you still want to."
        )
        raise ChangeRejectedError([LineError(message % conflicts[0].author_name)], conflicts)


def _check_dependent_changes(change_set: ChangeSet, diff: StateDiff, current: TagState) -> None:
    """Raise if the undo would overwrite a later change, or create an alias of an alias."""
    changed_keys = {
        key
        for key, (expected, _) in diff.items()
        if key.field != StateField.PROPOSAL and current[key] != expected
    }
    conflicting_keys = changed_keys | _find_alias_chains(diff)
    later = Edit.objects.filter(
        change_set__gt=change_set.pk,
        change_set__undone_by=None,
        tag__in={key.tag_id for key in (*diff, *conflicting_keys)},
    ).values_list("change_set", "change_set__is_reversal", "field", "tag", "other_id")
    active_ids, last_editors = set(), {}
    for pk, is_reversal, field, tag_id, other_id in later.order_by("change_set"):
        key = StateKey(field, tag_id, other_id)
        # Even one that ends on the same value is someone's later decision.
        if key in diff and not (is_reversal or change_set.is_reversal):
            active_ids.add(pk)
        if key in conflicting_keys:
            last_editors[key] = pk
    if active_ids or conflicting_keys:
        message = _("Later changes build on this one. Undo them first, the newest first.")
        raise ChangeRejectedError(
            [LineError(message)], _list_newest_first(active_ids or {*last_editors.values()})
        )


def _find_alias_chains(diff: StateDiff) -> set[StateKey]:
    """Return the aliases outside `diff` that it would turn into part of a two-hop chain."""
    new_targets = {
        key.tag_id: new for key, (_, new) in diff.items() if key.field == StateField.ALIAS_OF
    }
    aliases = {tag_id for tag_id, target in new_targets.items() if target}
    targets = set(filter(None, new_targets.values()))
    chained_tags = Tag.objects.filter(
        Q(alias_of__in=aliases) | Q(pk__in=targets, alias_of__isnull=False)
    )
    return {
        StateKey(StateField.ALIAS_OF, pk)
        for pk in set(chained_tags.values_list("pk", flat=True)) - {*new_targets}
    }


def _list_newest_first(change_set_ids: set[int]) -> list[ChangeSet]:
    return list(ChangeSet.objects.filter(pk__in=change_set_ids).order_by("-pk"))


def _commit(change_set: ChangeSet, steps: list[ChangeAction], diff: StateDiff) -> None:
    change_set.author_name = str(change_set.author)
    change_set.size = len(steps)
    change_set.save()
    for step in steps:
        step.pk, step.change_set = None, change_set
    ChangeAction.objects.bulk_create(steps, BATCH_SIZE)
    edits = (
        Edit(change_set=change_set, before=before, after=after, **key._asdict())
        for key, (before, after) in diff.items()
    )
    Edit.objects.bulk_create(edits, BATCH_SIZE)
    excluded_since = _find_exclusion_start(diff)
    tag_state.write_state(
        change_set.collection_id, {key: after for key, (_, after) in diff.items()}
    )
    revisions.advance_revision(change_set.collection_id)
    if excluded_since:
        lifecycle.invalidate_snapshots(change_set.collection_id, started_after=excluded_since)


def _find_exclusion_start(diff: StateDiff) -> datetime | None:
    """Return when the first of the tags that `diff` unblocks or unmerges left the training data.

    Call it before `tag_state.write_state`, which clears `aliased_at`.
    """
    unmerged_ids, unblocked_ids = [], []
    for key, (before, after) in diff.items():
        if key.field == StateField.ALIAS_OF and after is None:
            unmerged_ids.append(key.tag_id)
        elif key.field == StateField.STATE and before == Tag.State.BLOCKED:
            unblocked_ids.append(key.tag_id)
    blocks = Edit.objects.filter(
        tag=OuterRef("pk"), field=StateField.STATE, after=Tag.State.BLOCKED
    )
    blocked_at = Subquery(blocks.order_by("-change_set").values("change_set__made_at")[:1])
    start_times = [
        Tag.objects.filter(pk__in=ids).aggregate(at=Min(Coalesce(time, "created_at")))["at"]
        for ids, time in ((unmerged_ids, F("aliased_at")), (unblocked_ids, blocked_at))
    ]
    return min(filter(None, start_times), default=None)
