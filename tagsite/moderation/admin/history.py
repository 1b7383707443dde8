from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from recommender.normalization import make_tag_key
from tagsite.moderation import changesets, history_formatting
from tagsite.moderation.admin import change_views
from tagsite.moderation.admin.base import (
    ChangeContextForm,
    ModerationAdmin,
    get_change_context,
    report_rejection,
    require_moderator,
)
from tagsite.moderation.models import ChangeAction, ChangeSet, Edit
from tagsite.moderation.visibility import get_visible_tags

MAX_ACTIONS_IN_SUMMARY = 2
ACTIONS_PER_PAGE = 200


def attach_summaries(change_sets: Sequence[Any]) -> None:
    """Give each change set a `summary` in HTML, in a fixed number of queries."""
    first = ChangeAction.objects.filter(
        change_set__in=change_sets, position__lt=MAX_ACTIONS_IN_SUMMARY
    )
    steps = list(first.order_by("position"))
    sentences = defaultdict(list)
    for step, sentence in zip(steps, history_formatting.render_actions(steps), strict=True):
        sentences[step.change_set_id].append(sentence)
    for item in change_sets:
        if item.size > MAX_ACTIONS_IN_SUMMARY:
            sentences[item.pk].append(_("and %d more") % (item.size - MAX_ACTIONS_IN_SUMMARY))
        prefix = _("Undo:") if item.is_reversal else _("Redo:") if item.undoes_id else ""
        item.summary = format_html(
            "{} {}", prefix, format_html_join("; ", "{}", zip(sentences[item.pk]))
        )


def get_change_sets_for_tags(tag_ids: Sequence[int]) -> QuerySet[ChangeSet]:
    """Return the change sets that name or indirectly changed `tag_ids`, newest first."""
    steps = ChangeAction.objects.filter(Q(tag__in=tag_ids) | Q(other__in=tag_ids)).values(
        "change_set"
    )
    edits = Edit.objects.filter(tag__in=tag_ids).values("change_set")
    return ChangeSet.objects.filter(pk__in=steps.union(edits)).order_by("-pk")


@admin.register(ChangeSet)
class HistoryAdmin(ModerationAdmin):
    heading = _("History")
    lead = _("Every change to the vocabulary. Open one to undo it.")
    list_display = ["__str__", "what", "author_name", "reason", "collection", "made_at", "undone"]
    list_select_related = ["collection"]
    list_filter = ["collection", "author_name"]
    search_fields = ["reason"]
    search_help_text = _("A tag, or words of the reason")
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        undoing = ChangeSet.objects.filter(undoes=OuterRef("pk"))
        return ChangeSet.objects.annotate(is_undone=Exists(undoing))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not search_term:
            return queryset, False
        tag_ids = list(
            get_visible_tags().filter(key=make_tag_key(search_term)).values_list("pk", flat=True)
        )
        return queryset.filter(
            Q(reason__icontains=search_term) | Q(pk__in=get_change_sets_for_tags(tag_ids))
        ), False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        attach_summaries(list(changelist.result_list))
        return changelist

    @admin.display(description=_("what"))
    def what(self, change_set: Any) -> str:
        return format_html("{}", change_set.summary)

    @admin.display(description=_("status"))
    def undone(self, change_set: Any) -> Any:
        return _("Undone") if change_set.is_undone else _("In force")

    def change_view(self, request: HttpRequest, object_id: str, *_args: Any) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (change_set := self.get_object(request, object_id)) is None:
            raise Http404
        if request.method == "POST":
            return self._undo(request, change_set)
        pages = Paginator(change_set.steps.order_by("position"), ACTIONS_PER_PAGE)
        steps = pages.get_page(request.GET.get("page"))
        return change_views.render_page(
            request,
            "change_set",
            str(change_set),
            change_set=change_set,
            steps=steps,
            sentences=history_formatting.render_actions(list(steps)),
            form=ChangeContextForm(),
        )

    def _undo(self, request: HttpRequest, change_set: ChangeSet) -> HttpResponse:
        try:
            changesets.undo_change_set(
                change_set,
                author=require_moderator(request),
                reason=get_change_context(request)["reason"],
            )
        except changesets.ChangeRejectedError as error:
            report_rejection(request, error)
        else:
            messages.success(request, _("%s is undone.") % change_set)
        return redirect(change_set)

    def get_urls(self) -> list[URLPattern]:
        views: list[tuple[str, str, Any]] = [
            ("click/", "click", change_views.handle_button),
            ("confirm/", "confirm", change_views.confirm_changes),
            ("rules/", "rules", change_views.show_rules),
            ("export/<slug:slug>/", "export", change_views.export_vocabulary),
        ]
        custom_urls = [
            path(route, self.admin_site.admin_view(view), name=f"moderation_{name}")
            for route, name, view in views
        ]
        return custom_urls + super().get_urls()
