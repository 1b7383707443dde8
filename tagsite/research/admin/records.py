"""Read-only lists of the log's rows. They omit tags and users, which only exports provide."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from tagsite.core.admin import ReadOnlyMixin
from tagsite.core.changelists import LargeTableAdmin
from tagsite.research.event_log.reader import READABLE
from tagsite.research.models import Event, Impression, Outcome, Tagging


@admin.register(Tagging)
class TaggingAdmin(ReadOnlyMixin, LargeTableAdmin):
    fields = (
        "id",
        "collection",
        "client",
        "experiment",
        "arm",
        "started_at",
        "is_staff",
        "is_simulated",
    )
    list_display = fields
    list_select_related = ["collection", "experiment", "arm"]
    list_filter = ["collection", "client"]
    ordering = ["-started_at"]
    sortable_by = ["started_at"]  # Any other order would sort the whole log.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tagging]:
        return super().get_queryset(request).filter(READABLE)


class TaggingChildAdmin(ReadOnlyMixin, LargeTableAdmin):
    sortable_by = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(tagging__in=Tagging.objects.filter(READABLE))


@admin.register(Impression)
class ImpressionAdmin(TaggingChildAdmin):
    list_display = fields = ("id", "tagging", "served_at", "method", "is_fallback", "latency_ms")


@admin.register(Event)
class EventAdmin(TaggingChildAdmin):
    list_display = fields = ("id", "tagging", "sequence", "kind", "server_time")


@admin.register(Outcome)
class OutcomeAdmin(TaggingChildAdmin):
    list_display = fields = ("tagging", "saved_at", "origins")
