"""Keyset pagination of resources, newest first. A page costs the same at any depth."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from tagsite.catalog.models import Resource

PAGE_SIZE = 24


@dataclass(frozen=True)
class Page:
    resources: list[Resource]
    older: int | None  # the `before` of the next page
    newer: int | None  # the `after` of the previous page


def paginate(
    *querysets: QuerySet[Resource],
    before: int | None,
    after: int | None,
    page_size: int = PAGE_SIZE,
) -> Page:
    """Return one page of the union of `querysets`."""
    ids = fetch_ids(querysets, page_size + 1, before=before, after=after)
    page_ids, has_more = sorted(ids[:page_size], reverse=True), len(ids) > page_size
    has_older, has_newer = (has_more, before is not None) if after is None else (True, has_more)
    return Page(
        resources=list(Resource.objects.select_details().filter(pk__in=page_ids).order_by("-pk")),
        older=page_ids[-1] if page_ids and has_older else None,
        newer=page_ids[0] if page_ids and has_newer else None,
    )


def fetch_ids(
    querysets: Sequence[QuerySet[Resource]],
    limit: int,
    *,
    before: int | None = None,
    after: int | None = None,
) -> list[int]:
    """Return up to `limit` ids of the union: ascending after `after`, or else descending."""
    ids: set[int] = set()
    for resources in querysets:
        if after is not None:
            rows = resources.filter(pk__gt=after).order_by("pk")
        else:
            rows = (resources if before is None else resources.filter(pk__lt=before)).order_by(
                "-pk"
            )
        # Selecting only ids leaves the planner no joins to weigh against the filters.
        ids.update(rows.values_list("pk", flat=True)[:limit])
    return sorted(ids, reverse=after is None)[:limit]
