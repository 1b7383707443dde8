from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse


class ResearchAdmin(admin.ModelAdmin[Any]):
    """A page for researchers. It hides the object history, which names users."""

    change_form_template = "admin/research/change_form.html"

    class Media:
        css = {"all": ["research/research.css"]}

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied
        return super().history_view(request, *args, **kwargs)

    def render_page(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        defaults = {**self.admin_site.each_context(request), "opts": self.opts, "media": self.media}
        return TemplateResponse(request, f"admin/research/{template}.html", defaults | context)
