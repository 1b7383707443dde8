"""Validating a list of changes, and computing its effect on the tag state in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from recommender import TagError
from recommender.normalization import make_tag_key, validate_tag_name
from tagsite.catalog.models import Resource, Tag
from tagsite.moderation.models import Action, ChangeAction, Proposal
from tagsite.moderation.tag_state import StateField, StateKey, TagState

BINARY_ACTIONS = {Action.MERGE, Action.RENAME, Action.SUPPRESS, Action.UNSUPPRESS, Action.DISMISS}
STATE_BY_ACTION = {
    Action.BLOCK: Tag.State.BLOCKED,
    Action.UNSUGGEST: Tag.State.UNSUGGESTED,
    Action.ALLOW: Tag.State.ALLOWED,
    Action.KEEP: Tag.State.ALLOWED,
}
STATUS_BY_ACTION = {
    Action.APPROVE: Proposal.Status.APPROVED,
    Action.DECLINE: Proposal.Status.DECLINED,
}


class Change(NamedTuple):
    """Tags are named as written, so that a rule can come before any use."""

    action: Action
    tag: str
    other: str = ""
    resource_id: int | None = None
    line: int | None = None


class ChangeError(Exception):
    """One change cannot be made. The message says why, and what to do."""


def validate_change(change: Change) -> Change:
    """Return `change` with normalized names, or raise `ChangeError`."""
    try:
        tag, other = validate_tag_name(change.tag), validate_tag_name(change.other)
    except TagError as error:
        raise ChangeError(str(error)) from None
    if not tag:
        raise ChangeError(_("The tag is missing."))
    if change.action in BINARY_ACTIONS and not other:
        raise ChangeError(_("To %s, name the other tag too.") % change.action)
    if change.action not in BINARY_ACTIONS and other:
        raise ChangeError(_("To %s, name one tag only.") % change.action)
    return change._replace(tag=tag, other=other)


class ChangePlan:
    """Changes are added in order, each seeing the vocabulary as the earlier ones leave it."""

    def __init__(self, ids: Mapping[str, int], resource_ids: Sequence[int]) -> None:
        self.ids = ids
        tags = Tag.objects.filter(pk__in=list(ids.values())).expand_alias_groups()
        self.uses: dict[int, int] = dict(tags.values_list("pk", "uses"))
        self.state = TagState(self.uses, resource_ids)
        public = Resource.objects.filter(pk__in=resource_ids, is_public=True)
        self.public_resource_ids = set(public.values_list("pk", flat=True))
        self.aliases: dict[int, set[int]] = defaultdict(set)
        for tag in self.uses:
            if target := self._get_alias_target(tag):
                self.aliases[target].add(tag)
        self.hidden_tag_ids = {tag for tag in self.uses if not self._is_visible(tag)}
        self.original: dict[StateKey, Any] = {}
        self.steps: list[ChangeAction] = []
        self.effective_changes: list[Change] = []
        self._write_count = 0

    def compute_diff(self) -> dict[StateKey, tuple[Any, Any]]:
        """Return each key whose value changed, with its old and new values."""
        values = ((key, before, self.state[key]) for key, before in self.original.items())
        return {key: (before, after) for key, before, after in values if before != after}

    def add(self, change: Change) -> None:
        """Apply `change` to the plan, or raise `ChangeError` and leave the plan unchanged."""
        tag = self.ids[make_tag_key(change.tag)]
        other = (
            self.ids[make_tag_key(change.other)] if change.other else self._get_alias_target(tag)
        )
        if other and change.action != Action.RENAME:
            other = self._get_canonical(other)
        tag_name = self._get_name(tag) if self._is_visible(tag) else change.tag
        other_name = change.other
        if other and change.action != Action.RENAME and self._is_visible(other):
            other_name = self._get_name(other)
        named = [(tag, change.tag), (other or tag, change.other)]
        hidden = {tag_id: name for tag_id, name in named if name and not self._is_visible(tag_id)}

        previous_write_count = self._write_count
        self._apply(change, tag, other or tag)
        for tag_id, name in hidden.items():
            # A private tag that a rule makes visible must not show its owner's spelling.
            if self._is_visible(tag_id) and not self.state[StateKey(StateField.FIXED_NAME, tag_id)]:
                self._set(StateKey(StateField.NAME, tag_id), name)
        if previous_write_count == self._write_count:
            return
        self.effective_changes.append(change)
        self.steps.append(
            ChangeAction(
                position=len(self.steps),
                action=change.action,
                tag_id=tag,
                tag_name=tag_name,
                tag_is_own_word=tag in self.hidden_tag_ids,
                other_id=other,
                other_name=other_name,
                other_is_own_word=other in self.hidden_tag_ids,
                resource_id=change.resource_id,
            )
        )

    def _apply(self, change: Change, tag: int, other: int) -> None:
        match change.action:
            case Action.MERGE:
                self._merge(tag, other, change)
            case Action.RENAME:
                self._rename(tag, other, change)
            case Action.SPLIT:
                self._set_alias(tag, None)
            case Action.SUPPRESS:
                self._ensure_any(
                    [
                        StateKey(StateField.SUPPRESSED, *pair)
                        for pair in self._list_pairs(tag, other)
                    ]
                )
            case Action.UNSUPPRESS:
                for pair in self._list_pairs(tag, other):
                    self._set(StateKey(StateField.SUPPRESSED, *pair), False)
            case Action.DISMISS:
                pairs = self._list_pairs(tag, other)
                self._ensure_any([StateKey(StateField.DISMISSED, *sorted(pair)) for pair in pairs])
            case Action.APPROVE | Action.DECLINE:
                self._set_proposal_status(
                    StateKey(StateField.PROPOSAL, tag, change.resource_id), change
                )
            case _:
                self._require_canonical(tag)
                self._set(StateKey(StateField.STATE, tag), STATE_BY_ACTION[change.action])
                if change.action == Action.KEEP:
                    self._set(StateKey(StateField.REVIEWED, tag), True)

    def _merge(self, tag: int, target: int, change: Change) -> None:
        names = {"tag": change.tag, "other": change.other}
        if make_tag_key(change.tag) == make_tag_key(change.other):
            raise ChangeError(_("“%(tag)s” and “%(other)s” are one tag already.") % names)
        if target == tag:
            cycle = _(
                "That would make a cycle: “%(tag)s” → “%(other)s” → “%(tag)s”. "
                "To turn the alias round, rename “%(tag)s” to “%(other)s”."
            )
            raise ChangeError(cycle % names)
        if self._get_alias_target(tag) != target:
            self._require_canonical(tag)
            self._move_alias_group(tag, target)

    def _rename(self, tag: int, new: int, change: Change) -> None:
        if self._get_alias_target(tag) == new and self._get_name(new) == change.other:
            return
        self._require_canonical(tag)
        if not self._is_visible(tag):
            raise ChangeError(_("There is no tag “%s” to rename.") % change.tag)
        if new != tag:
            if self._get_canonical(new) != tag and self._is_visible(new):
                raise ChangeError(_("“%s” exists already. Merge into it instead.") % change.other)
            self._set_alias(new, None)
            self._move_alias_group(tag, new)
            for field in StateField.STATE, StateField.REVIEWED:
                self._set(StateKey(field, new), self.state[StateKey(field, tag)])
        if new != tag or self._get_name(new) != change.other:
            for field in StateField.NAME, StateField.FIXED_NAME:
                self._set(StateKey(field, new), change.other)

    def _list_pairs(self, first_tag: int, second_tag: int) -> list[tuple[int, int]]:
        """Return every pair from the two alias groups, the canonical tags first."""
        first_tag, second_tag = self._get_canonical(first_tag), self._get_canonical(second_tag)
        return list(
            product([first_tag, *self.aliases[first_tag]], [second_tag, *self.aliases[second_tag]])
        )

    def _set_proposal_status(self, proposal: StateKey, change: Change) -> None:
        if proposal not in self.state or proposal.other_id not in self.public_resource_ids:
            raise ChangeError(_("A proposal is no longer open. Reload the page."))
        if self.state[proposal] not in (Proposal.Status.PENDING, STATUS_BY_ACTION[change.action]):
            message = _("“%s” was decided the other way. To change that, undo it in the history.")
            raise ChangeError(message % change.tag)
        self._set(proposal, STATUS_BY_ACTION[change.action])

    def _require_canonical(self, tag: int) -> None:
        if target := self._get_alias_target(tag):
            message = _("“%(tag)s” is an alias of “%(other)s”. Change that tag, or split them.")
            raise ChangeError(
                message % {"tag": self._get_name(tag), "other": self._get_name(target)}
            )

    def _move_alias_group(self, tag: int, target: int) -> None:
        for member in tag, *self.aliases[tag]:
            self._set_alias(member, target)

    def _set_alias(self, tag: int, target: int | None) -> None:
        if former := self._get_alias_target(tag):
            self.aliases[former].remove(tag)
        if target:
            self.aliases[target].add(tag)
        self._set(StateKey(StateField.ALIAS_OF, tag), target)

    def _set(self, key: StateKey, value: Any) -> None:
        if self.state[key] != value:
            self.original.setdefault(key, self.state[key])
            self.state[key] = value
            self._write_count += 1

    def _ensure_any(self, keys: list[StateKey]) -> None:
        first = keys[0]
        if first.tag_id != first.other_id and not any(self.state[key] for key in keys):
            self._set(first, True)

    def _get_alias_target(self, tag: int) -> int | None:
        target: int | None = self.state[StateKey(StateField.ALIAS_OF, tag)]
        return target

    def _get_canonical(self, tag: int) -> int:
        return self._get_alias_target(tag) or tag

    def _get_name(self, tag: int) -> str:
        return str(self.state[StateKey(StateField.NAME, tag)])

    def _is_visible(self, tag: int) -> bool:
        """Apply the rule of `get_visible_tags` to the planned state."""
        is_restricted = self.state[StateKey(StateField.STATE, tag)] != Tag.State.ALLOWED
        return bool(
            self.uses[tag] or is_restricted or self._get_alias_target(tag) or self.aliases.get(tag)
        )
