from math import ceil
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tagsite.catalog.models import Tag
from tagsite.catalog.vocabulary import get_stored_search_form
from tagsite.moderation import changesets, tag_statistics
from tagsite.moderation.admin import change_views, history
from tagsite.moderation.admin.base import ChangeContextForm, ModerationAdmin
from tagsite.moderation.admin.queues import create_bulk_action
from tagsite.moderation.change_validation import Change
from tagsite.moderation.history_formatting import render_tag_link
from tagsite.moderation.models import Action, RejectionStats
from tagsite.moderation.queues import jobs
from tagsite.moderation.visibility import get_visible_tags
from tagsite.suggestions.models import SuppressedPair

MAX_CHANGES_SHOWN = 10
MAX_RULES_SHOWN = 200
CHART_HEIGHT = 100


class RuleFilter(admin.SimpleListFilter):
    title = _("rule")
    parameter_name = "rule"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Tag.State.choices, ("alias", _("Alias"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Tag]) -> QuerySet[Tag]:
        if self.value() == "alias":
            return queryset.exclude(alias_of=None)
        return queryset.filter(state=self.value(), alias_of=None) if self.value() else queryset


@admin.register(Tag)
class TagAdmin(ModerationAdmin):
    heading = _("Tags")
    lead = _("Every tag in public use, and every tag that a rule names.")
    list_display = ["name", "uses", "rule", "collection"]
    list_filter = ["collection", RuleFilter]
    search_fields = ["search"]
    # As the index has them.
    ordering = ["collection_id", "-uses", "key"]
    actions = [
        create_bulk_action(Action.KEEP, _("Allow")),
        create_bulk_action(Action.UNSUGGEST, _("Never suggest")),
        create_bulk_action(Action.BLOCK, _("Block")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tag]:
        return get_visible_tags().select_related("collection", "alias_of").order_by(*self.ordering)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Tag], search_term: str
    ) -> tuple[QuerySet[Tag], bool]:
        form = get_stored_search_form(search_term)
        return queryset.filter(search__contains=form) if form else queryset, False

    def build_change(self, tag: Tag, action: Action) -> tuple[int, Change]:
        return tag.collection_id, Change(action, tag.name)

    @admin.display(description=_("rule"))
    def rule(self, tag: Tag) -> str:
        if tag.alias_of:
            return format_html("→ {}", render_tag_link(tag.alias_of.pk, tag.alias_of.name))
        return tag.get_state_display()

    def change_view(self, request: HttpRequest, object_id: str, *_args: Any) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        form = ChangeContextForm(initial={"seen": changesets.get_latest_id()})
        if (tag := self.get_object(request, object_id)) is None:
            # As when the moderator has just lifted the one rule that named it.
            self.message_user(request, _("That tag is not in public use, and no rule names it."))
            return redirect("admin:catalog_tag_changelist")
        jobs.request_jobs("rejections")
        latest = list(history.get_change_sets_for_tags([tag.pk])[:MAX_CHANGES_SHOWN])
        history.attach_summaries(latest)
        evidence = {} if tag.alias_of else _get_statistics_context(tag)
        return change_views.render_page(
            request, "tag", tag.name, tag=tag, form=form, latest=latest, **evidence
        )


def _get_statistics_context(tag: Tag) -> dict[str, Any]:
    sample = tag_statistics.PostSample.from_tag(tag)
    periods = sample.count_by_period()
    peak = max((period.posts for period in periods), default=0)
    alias_group = Tag.objects.filter(canonical_id=tag.pk)
    suppressed = SuppressedPair.objects.filter(
        Q(tag__in=alias_group) | Q(given__in=alias_group),
        tag__in=get_visible_tags(),
        given__in=get_visible_tags(),
    )
    return {
        "step": sample.step,
        "peak": peak,
        "periods": periods,
        "bars": [(period, ceil(CHART_HEIGHT * period.posts / peak)) for period in periods],
        "cooccurring_tags": [
            (item, round(100 * share)) for item, share in sample.find_cooccurring_tags()
        ],
        "resources": sample.list_resources(),
        "aliases": tag.aliases.order_by("key")[:MAX_RULES_SHOWN],
        "rejection_stats": RejectionStats.objects.filter(tag=tag, given=None).first(),
        "suppressed": suppressed.select_related("tag", "given").order_by("pk")[:MAX_RULES_SHOWN],
    }
