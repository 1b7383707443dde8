"""The four lists of things to decide, each with buttons for one row and actions for many."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Min, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from tagsite.catalog import search
from tagsite.catalog.models import Tag
from tagsite.moderation.admin import change_views
from tagsite.moderation.admin.base import (
    ModerationAdmin,
    apply_and_report,
    render_button,
    render_buttons,
)
from tagsite.moderation.change_validation import Change
from tagsite.moderation.history_formatting import render_tag_link
from tagsite.moderation.models import Action, Duplicate, JobRun, NewTag, Proposal, RejectionStats
from tagsite.moderation.queues import duplicates, jobs, new_tags, proposals, rejections

MAX_SELECTED_ROWS = 2000


def create_bulk_action(action: Action, description: Any) -> Callable[..., HttpResponse | None]:
    """Return an admin action that applies `build_change` of the selected rows as one set."""

    @admin.action(description=description, permissions=["moderate"])
    def run(queue: Any, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        selected = [queue.build_change(row, action) for row in rows[:MAX_SELECTED_ROWS]]
        collection_ids = {collection_id for collection_id, _change in selected}
        changes = [change for _collection_id, change in selected]
        if rows[MAX_SELECTED_ROWS:].exists():
            messages.warning(request, _("Only the first %d rows were taken.") % MAX_SELECTED_ROWS)
        if len(collection_ids) > 1:
            messages.error(request, _("Select rows of one collection at a time."))
        elif not changes:
            messages.info(request, _("Those rows have been dealt with since the page was drawn."))
        elif action == Action.MERGE:
            return change_views.show_preview(
                request, selected[0][0], changes, back=request.get_full_path()
            )
        else:
            apply_and_report(request, selected[0][0], changes)
        return None

    run.__name__ = action.value
    return run


def render_tag_with_uses(tag: Tag) -> str:
    return format_html("{} {}", render_tag_link(tag.pk, tag.name), intcomma(tag.uses))


class QueueAdmin(ModerationAdmin):
    list_display_links = None
    list_filter = ["tag__collection"]
    job: str

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_view_permission(request):
            jobs.request_jobs(self.job)
        as_of = JobRun.objects.filter(job=self.job).aggregate(oldest=Min("finished_at"))["oldest"]
        return super().changelist_view(request, {"is_queue": True, "as_of": as_of})

    def change_view(self, request: HttpRequest, *_args: Any, **_kwargs: Any) -> HttpResponse:
        return redirect(f"admin:moderation_{self.opts.model_name}_changelist")

    @admin.display(description=_("tag"))
    def linked(self, row: Any) -> str:
        return render_tag_link(row.tag_id, row.tag.name)

    @admin.display(description=_("collection"))
    def collection(self, row: Any) -> str:
        return str(row.tag.collection)


@admin.register(NewTag)
class NewTagAdmin(QueueAdmin):
    job = "new_tags"
    heading = _("New tags")
    lead = _("Tags that nobody has reviewed, those that most people use first.")
    list_display = ["linked", "people", "uses", "collection", "buttons"]
    ordering = ["-taggers", "-tag_id"]
    actions = [
        create_bulk_action(Action.KEEP, _("Keep")),
        create_bulk_action(Action.UNSUGGEST, _("Never suggest")),
        create_bulk_action(Action.BLOCK, _("Block")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[NewTag]:
        return new_tags.get_queue().select_related("tag__collection")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        new_tags.refresh_newest()
        return super().get_changelist_instance(request)

    def build_change(self, row: NewTag, action: Action) -> tuple[int, Change]:
        return row.tag.collection_id, Change(action, row.tag.name)

    @admin.display(description=_("uses"))
    def uses(self, row: NewTag) -> str:
        return ngettext("%s use", "%s uses", row.tag.uses) % intcomma(row.tag.uses)

    @admin.display(description=_("taggers"), ordering="taggers")
    def people(self, row: NewTag) -> str:
        return ngettext("%s tagger", "%s taggers", row.taggers) % intcomma(row.taggers)

    @admin.display(description=_("decide"))
    def buttons(self, row: NewTag) -> str:
        return render_buttons(
            render_button(_("Keep"), Action.KEEP, row.tag_id),
            render_button(_("Never suggest"), Action.UNSUGGEST, row.tag_id),
            render_button(_("Block"), Action.BLOCK, row.tag_id),
        )


@admin.register(Duplicate)
class DuplicateAdmin(QueueAdmin):
    job = "duplicates"
    heading = _("Likely duplicates")
    lead = _("The surest first, each tag with its uses. A dismissed pair never comes back.")
    list_display = ["rarer", "commoner", "match_type", "similarity", "collection", "buttons"]
    list_filter = ["tag__collection", "match_type"]
    ordering = ["-score"]
    actions = [
        create_bulk_action(Action.MERGE, _("Merge each into the commoner")),
        create_bulk_action(Action.DISMISS, _("Dismiss")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Duplicate]:
        return duplicates.get_queue().select_related("tag__collection", "other")

    def build_change(self, row: Duplicate, action: Action) -> tuple[int, Change]:
        return row.tag.collection_id, Change(action, row.tag.name, row.other.name)

    @admin.display(description=_("rarer"))
    def rarer(self, row: Duplicate) -> str:
        return render_tag_with_uses(row.tag)

    @admin.display(description=_("commoner"))
    def commoner(self, row: Duplicate) -> str:
        return render_tag_with_uses(row.other)

    @admin.display(description=_("context"), ordering="context_similarity")
    def similarity(self, row: Duplicate) -> str:
        return _("%d%% alike") % round(100 * row.context_similarity)

    @admin.display(description=_("decide"))
    def buttons(self, row: Duplicate) -> str:
        return render_buttons(
            render_button(_("Merge"), Action.MERGE, row.tag_id, row.other_id),
            render_button(_("Other way"), Action.MERGE, row.other_id, row.tag_id),
            render_button(_("Dismiss"), Action.DISMISS, row.tag_id, row.other_id),
        )


class PairFilter(admin.SimpleListFilter):
    title = _("kind")
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("tags", _("Tags")), ("pairs", _("Pairs"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(given__isnull=self.value() == "tags") if self.value() else queryset


@admin.register(RejectionStats)
class RejectionStatsAdmin(QueueAdmin):
    job = "rejections"
    heading = _("Most rejected")
    lead = _(
        "Suggestions that people turn down. Each person has one vote, however often they click."
    )
    list_display = ["linked", "after", "by_people", "clicks", "collection", "buttons"]
    list_filter = ["tag__collection", PairFilter]
    ordering = ["-score", "-share", "pk"]
    actions = [create_bulk_action(Action.UNSUGGEST, _("Stop suggesting"))]

    def get_queryset(self, request: HttpRequest) -> QuerySet[RejectionStats]:
        return rejections.get_queue().select_related("tag__collection", "given")

    def build_change(self, row: RejectionStats, action: Action) -> tuple[int, Change]:
        if row.given:
            return row.tag.collection_id, Change(Action.SUPPRESS, row.tag.name, row.given.name)
        return row.tag.collection_id, Change(action, row.tag.name)

    @admin.display(description=_("when"))
    def after(self, row: RejectionStats) -> Any:
        if row.given is None:
            return _("after any tag")
        return format_html("{} {}", _("after"), render_tag_link(row.given.pk, row.given.name))

    @admin.display(description=_("in all"), ordering="rejects")
    def clicks(self, row: RejectionStats) -> str:
        return _("%(no)d rejected, %(yes)d accepted") % {"no": row.rejects, "yes": row.accepts}

    @admin.display(description=_("rejected by"), ordering="rejecters")
    def by_people(self, row: RejectionStats) -> str:
        return _("%(some)d of %(all)d people") % {"some": row.rejecters, "all": row.people}

    @admin.display(description=_("decide"))
    def buttons(self, row: RejectionStats) -> str:
        if row.given_id:
            return render_buttons(
                render_button(_("Stop this pair"), Action.SUPPRESS, row.tag_id, row.given_id)
            )
        return render_buttons(render_button(_("Never suggest"), Action.UNSUGGEST, row.tag_id))


@admin.register(Proposal)
class ProposalAdmin(QueueAdmin):
    job = "proposals"
    heading = _("Proposed tags")
    lead = _("For resources with few tags. Approved tags are shown, but never train the model.")
    list_display = ["linked", "for_resource", "present_tags", "reason", "collection"]
    ordering = ["pk"]
    actions = [
        create_bulk_action(Action.APPROVE, _("Approve")),
        create_bulk_action(Action.DECLINE, _("Decline")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Proposal]:
        return proposals.get_queue().select_related("tag__collection", "resource")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        current_tags = search.get_tags_by_resource(
            {row.resource_id for row in changelist.result_list}, limit=10
        )
        for row in changelist.result_list:
            row.current_tags = current_tags[row.resource_id]
        return changelist

    def build_change(self, row: Proposal, action: Action) -> tuple[int, Change]:
        return row.tag.collection_id, Change(action, row.tag.name, resource_id=row.resource_id)

    @admin.display(description=_("for"))
    def for_resource(self, row: Proposal) -> str:
        if not row.tag.collection.is_open:
            return str(row.resource)
        return format_html('<a href="{}">{}</a>', row.resource.get_absolute_url(), row.resource)

    @admin.display(description=_("its tags"))
    def present_tags(self, row: Any) -> str:
        return ", ".join(tag.name for tag in row.current_tags)
