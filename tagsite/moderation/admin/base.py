"""Base classes for the moderators' pages: permissions, row buttons and result messages."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.admin.helpers import ActionForm
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from tagsite.accounts.models import User
from tagsite.core.admin import ReadOnlyMixin
from tagsite.core.changelists import LargeTableAdmin
from tagsite.moderation import changesets, history_formatting
from tagsite.moderation.apps import CHANGE_PERMISSION, VIEW_PERMISSION
from tagsite.moderation.change_validation import Change
from tagsite.moderation.models import Action, ChangeSet
from tagsite.moderation.visibility import get_moderated_collections

MAX_REASON_LENGTH = 1000


class ChangeContextForm(forms.Form):
    """Submitted with every change: its reason, and the newest change set that the page showed."""

    reason = forms.CharField(
        label=_("Why"),
        required=False,
        max_length=MAX_REASON_LENGTH,
        widget=forms.TextInput({"placeholder": _("Optional, for the history")}),
    )
    seen = forms.IntegerField(
        label="",
        required=False,
        min_value=0,
        initial=changesets.get_latest_id,
        widget=forms.HiddenInput,
    )


class ListActionForm(ChangeContextForm, ActionForm):
    """Above every list. Its rows' buttons send it too."""


class ModerationAdmin(ReadOnlyMixin, LargeTableAdmin):
    """Rows are never edited in place: every change goes through `changesets`."""

    change_list_template = "admin/moderation/list.html"
    action_form = ListActionForm
    list_per_page = 50
    heading: Any = ""
    lead: Any = ""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(VIEW_PERMISSION) or self.has_moderate_permission(request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_moderate_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(CHANGE_PERMISSION)

    def get_list_display(self, request: HttpRequest) -> Any:
        hidden_columns = set()
        if not self.has_moderate_permission(request):
            hidden_columns.add("buttons")
        if get_moderated_collections().count() == 1:
            hidden_columns.add("collection")
        return [column for column in self.list_display if column not in hidden_columns]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": self.heading, "lead": self.lead}
        return super().changelist_view(request, context | (extra_context or {}))


def require_moderator(request: HttpRequest) -> User:
    if not request.user.has_perm(CHANGE_PERMISSION):
        raise PermissionDenied
    return cast(User, request.user)


def get_change_context(request: HttpRequest) -> dict[str, Any]:
    form = ChangeContextForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    return form.cleaned_data


def apply_and_report(request: HttpRequest, collection_id: int, changes: Sequence[Change]) -> None:
    """Apply `changes`, and add a message with the result."""
    try:
        change_set = changesets.apply_changes(
            collection_id, changes, author=require_moderator(request), **get_change_context(request)
        )
    except changesets.ChangeRejectedError as error:
        report_rejection(request, error)
        return
    if change_set is None:
        messages.info(request, _("That was already so. Nothing was changed."))
        return
    what = _("%d changes") % change_set.size
    if change_set.size == 1:
        [what] = history_formatting.render_actions(list(change_set.steps.all()))
    link = format_html(
        '<a href="{}">{}</a>', change_set.get_absolute_url(), _("See it, or undo it")
    )
    messages.success(request, format_html("{} {}. {}", _("Done:"), what, link))


def report_rejection(request: HttpRequest, error: changesets.ChangeRejectedError) -> None:
    messages.error(request, format_html("{} {}", error, render_change_links(error.conflicts[:10])))


def render_change_links(change_sets: Iterable[ChangeSet]) -> str:
    links = ((item.get_absolute_url(), item) for item in change_sets)
    return format_html_join(", ", '<a href="{}">{}</a>', links)


def render_button(label: Any, action: Action, tag_id: int, other_id: int | None = None) -> str:
    """Return a button that submits its enclosing form, including that form's reason."""
    return format_html(
        '<button formaction="{}" name="do" value="{}">{}</button>',
        reverse("admin:moderation_click"),
        f"{action} {tag_id} {other_id or ''}".strip(),
        label,
    )


def render_buttons(*item: str) -> str:
    return format_html('<div class="buttons">{}</div>', format_html_join("", "{}", zip(item)))
