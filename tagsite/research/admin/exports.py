from typing import Any, cast

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tagsite.accounts.models import User
from tagsite.core.admin import NoDeleteMixin
from tagsite.research.admin.base import ResearchAdmin
from tagsite.research.exports import exporter
from tagsite.research.forms import ExportForm
from tagsite.research.models import Export


@admin.register(Export)
class ExportAdmin(NoDeleteMixin, ResearchAdmin):
    list_display = ["__str__", "started_at", "exported_by", "channel", "table", "is_complete"]
    fields = [
        "started_at",
        "exported_by",
        "channel",
        "table",
        "format",
        "filters",
        "formatted_manifest",
    ]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Export]:
        return exporter.get_visible_exports(cast(User, request.user))

    @admin.display(description=_("complete"), boolean=True)
    def is_complete(self, export: Export) -> bool:
        return export.manifest is not None

    @admin.display(description=_("manifest"))
    def formatted_manifest(self, export: Export) -> str:
        if export.manifest is None:
            return str(_("None: the export is in progress, or was interrupted."))
        return format_html(
            '<pre class="report">{}</pre>', exporter.encode_manifest(export.manifest).decode()
        )

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = ExportForm(request.POST or request.GET)
        if request.method == "POST" and form.is_valid():
            account = cast(User, request.user)
            return exporter.Exporter(form, Export.Channel.ADMIN, account).create_response()
        return self.render_page(request, "export", title=_("Export the log"), form=form)
