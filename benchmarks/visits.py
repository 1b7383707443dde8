"""Timing requests through Django's whole stack, without a web server."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks.measure import report

REPEATS = 5


class Visitor:
    """Someone whose requests are timed, each under the name of its kind."""

    def __init__(self, account: Any = None) -> None:
        from rest_framework.test import APIClient

        self.client = APIClient(SERVER_NAME="localhost")
        self.taken: dict[str, list[float]] = defaultdict(list)
        if account:
            self.client.force_login(account)

    def call(
        self, what: str, method: str, address: str, body: object = None, **options: Any
    ) -> Any:
        """A body goes to the API as JSON, and elsewhere as a form."""
        options.setdefault("format", "json" if address.startswith("/api/") else "multipart")
        started = time.perf_counter()
        response = getattr(self.client, method)(address, body, **options)
        response.getvalue()
        self.taken[what].append(1000 * (time.perf_counter() - started))
        if response.status_code >= 400 or "/login/?" in response.get("Location", ""):
            sys.exit(f"{what} failed: {address} answered {response.status_code}")
        return response

    def open(self, pages: Mapping[str, Iterable[str]]) -> None:
        for what, addresses in pages.items():
            for address in addresses:
                if self.call(what, "get", address).status_code != 200:
                    sys.exit(f"{what} failed: {address} led elsewhere")

    def submit(self, what: str, address: str, **form: object) -> None:
        if self.call(what, "post", address, form).status_code != 302:
            sys.exit(f"{what} failed: {address} showed its form again")

    def warm_up(self, forms: Iterable[tuple[str, str, Any]]) -> None:
        """Submit each form several times, and take back what it does."""
        from django.db import transaction

        for what, address, form in forms:
            for _ in range(REPEATS):
                with transaction.atomic():
                    self.submit(what, address, **form)
                    transaction.set_rollback(True)


@contextmanager
def visitor(label: str, account: Any = None, *, at_most: int = 100) -> Iterator[Visitor]:
    """The median of each kind of request is reported at the end."""
    yield (visiting := Visitor(account))
    for what, taken in visiting.taken.items():
        figure = f"{label} {what}, median (90th percentile {np.percentile(taken, 90):.0f})"
        report(figure, float(np.median(taken)), "ms", at_most=at_most)


def list_admin_pages(account: Any, *names: str) -> dict[str, list[str]]:
    """The pages that admin offers the account for these models, named as `app.model`."""
    from django.apps import apps
    from django.contrib import admin
    from django.test import RequestFactory

    admin.autodiscover()
    request = RequestFactory().get("/")
    request.user = account
    pages = {}
    for name in names:
        section = admin.site.get_model_admin(apps.get_model(name))
        offered = {"list": "", "add": "add/" if section.has_add_permission(request) else None}
        if row := section.get_queryset(request).order_by("pk").first():
            offered |= {"one": f"{row.pk}/change/", "history": f"{row.pk}/history/"}
            if section.has_delete_permission(request, row):
                offered["delete, to confirm"] = f"{row.pk}/delete/"
        for what, rest in offered.items():
            if rest is not None:
                address = f"/admin/{name.replace('.', '/')}/{rest}"
                pages[f"admin: {name}, {what}"] = [address] * REPEATS
    return pages
