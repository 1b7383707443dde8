"""The panel of the admin home page that shows whether files are being embedded."""

from typing import Any

from django import template
from django.db.models import Count

from recommender.encoders import ENCODERS
from tagsite.catalog.models import Upload
from tagsite.embeddings import preparation, queries

register = template.Library()


@register.inclusion_tag("admin/embeddings/_status.html")
def render_encoder_status() -> dict[str, Any]:
    counts = Upload.objects.filter(queries.IS_EMBEDDABLE).aggregate(
        total=Count("pk"),
        ready=Count("pk", filter=queries.IS_READY),
        pending=Count("pk", filter=queries.IS_PENDING),
    )
    return {
        "encoders": [(ENCODERS[pk], status) for pk, status in preparation.get_statuses().items()],
        "failed": counts["total"] - counts["ready"] - counts["pending"],
        **counts,
    }
