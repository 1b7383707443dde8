"""Permission mixins for `ModelAdmin`."""

from typing import Any

from django.http import HttpRequest


class NoDeleteMixin:
    """For rows that others depend on, where a cascading delete would lose data."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnlyMixin(NoDeleteMixin):
    """For rows that only the application writes."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
