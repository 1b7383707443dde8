import math
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tagsite.catalog import autocomplete
from tagsite.catalog.models import Tag
from tagsite.web.forms import parse_id
from tagsite.web.views.gallery import get_open_collection

TAGS_PER_PAGE = 150
FONT_SIZE_COUNT = 5
MAX_OFFSET = 2**31


@require_safe
def show_tag_cloud(request: HttpRequest) -> HttpResponse:
    """Page the tags by descending use count, and sort each page by name."""
    collection = get_open_collection(request)
    page_number = parse_id(request.GET.get("page", "")) or 1
    offset = min((page_number - 1) * TAGS_PER_PAGE, MAX_OFFSET)
    tags = list(autocomplete.get_public_tags(collection.pk)[offset : offset + TAGS_PER_PAGE + 1])
    context = {
        "collection": collection,
        "sized_tags": _assign_font_sizes(tags[:TAGS_PER_PAGE]),
        "previous": page_number - 1,
        "next": page_number + 1 if len(tags) > TAGS_PER_PAGE else None,
    }
    return render(request, "site/tag_cloud.html", context)


def _assign_font_sizes(tags: Sequence[Tag]) -> list[tuple[Tag, int]]:
    """Map the log of each use count linearly to 1..FONT_SIZE_COUNT. `tags` is most used first."""
    if not tags:
        return []
    min_uses, max_uses = tags[-1].uses, tags[0].uses
    scale = (FONT_SIZE_COUNT - 1) / (math.log(max_uses / min_uses) or 1)
    by_name = sorted(tags, key=lambda tag: tag.search)
    return [(tag, 1 + round(scale * math.log(tag.uses / min_uses))) for tag in by_name]
