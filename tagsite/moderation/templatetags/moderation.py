"""The parts of the admin home page that say what needs attention."""

from typing import Any

from django import template
from django.utils.translation import gettext as _

from tagsite.moderation import history_formatting
from tagsite.moderation.admin.history import attach_summaries
from tagsite.moderation.models import ChangeSet
from tagsite.moderation.queues import duplicates, jobs, new_tags, proposals, rejections
from tagsite.suggestions.models import Recommender

register = template.Library()
register.simple_tag(history_formatting.render_tag_link)

LATEST_CHANGE_COUNT = 6
MAX_COUNTED_ROWS = 1000


@register.inclusion_tag("admin/moderation/_overview.html")
def render_overview() -> dict[str, Any]:
    new_tags.refresh_newest()
    jobs.request_jobs(*jobs.JOBS)
    queues = [
        (_("New tags"), new_tags.get_queue()),
        (_("Likely duplicates"), duplicates.get_queue()),
        (_("Rejected by several people"), rejections.get_queue().filter(score__gt=0)),
        (_("Proposed tags"), proposals.get_queue()),
    ]
    cards = [
        (
            label,
            f"admin:moderation_{rows.model._meta.model_name}_changelist",
            rows[:MAX_COUNTED_ROWS].count(),
        )
        for label, rows in queues
    ]
    latest = list(ChangeSet.objects.order_by("-pk")[:LATEST_CHANGE_COUNT])
    attach_summaries(latest)
    return {"cards": cards, "counted": MAX_COUNTED_ROWS, "latest": latest}


@register.simple_tag
def get_live_recommenders() -> list[Recommender]:
    """Those with a warning first."""
    live = Recommender.objects.filter(is_live=True).select_related("collection").order_by("pk")
    return sorted(live, key=lambda recommender: not recommender.warning)
