"""Admin lists that open as quickly with a million rows as with a thousand."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import PAGE_VAR
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.paginator import Paginator
from django.http import HttpRequest

COUNT_LOOKAHEAD = 2000


class CappedCount(int):
    """A lower bound on a row count, which admin prints as “2,000+”."""

    def __str__(self) -> str:
        return f"{intcomma(int(self))}+"


class LargeTableAdmin(admin.ModelAdmin[Any]):
    """Counts only `COUNT_LOOKAHEAD` rows past the current page, so every page is reachable."""

    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_paginator(
        self, request: HttpRequest, queryset: Any, per_page: int, *args: Any, **kwargs: Any
    ) -> Paginator[Any]:
        page = request.GET.get(PAGE_VAR, "")
        pages_before = int(page) - 1 if page.isdecimal() and len(page) < 10 else 0
        max_count = max(pages_before, 0) * per_page + COUNT_LOOKAHEAD
        count = queryset.order_by().values("pk")[: max_count + 1].count()
        paginator = super().get_paginator(request, queryset, per_page, *args, **kwargs)
        paginator.count = CappedCount(max_count) if count > max_count else count
        return paginator
