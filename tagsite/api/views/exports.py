from typing import Any, cast

from django.core.exceptions import ValidationError
from django.http import StreamingHttpResponse
from django.urls import path, reverse
from django.utils.translation import gettext_lazy as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, negotiation, permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from tagsite.accounts.models import User
from tagsite.research.exports import exporter as exports_exporter
from tagsite.research.exports.formats import FORMATS
from tagsite.research.exports.tables import ALL_TABLES, TABLES
from tagsite.research.forms import EXCLUDE, INCLUDE, ExportForm
from tagsite.research.models import Export

MEDIA_TYPES = ["text/csv", "application/x-ndjson", "application/zip"]
PARAMETERS = [
    OpenApiParameter("table", enum=[*TABLES, ALL_TABLES], default="shown"),
    OpenApiParameter("format", enum=list(FORMATS), default="csv"),
    OpenApiParameter("collection", description="A collection's slug. Default: all."),
    OpenApiParameter("experiment", description="An experiment's short name."),
    OpenApiParameter("since", OpenApiTypes.DATE, description="The first day, in UTC."),
    OpenApiParameter("until", OpenApiTypes.DATE, description="The last day, in UTC."),
    OpenApiParameter("staff", enum=[INCLUDE, EXCLUDE], default=INCLUDE),
    OpenApiParameter("simulated", enum=[INCLUDE, EXCLUDE], default=INCLUDE),
]


class HasExportPermission(permissions.BasePermission):
    message = _("Only researchers can export the log.")

    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.user.has_perm("research.add_export")


class JSONOnlyNegotiation(negotiation.BaseContentNegotiation):
    """`format` and `Accept` describe the exported file, and must not select a renderer."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class ExportView(APIView):
    permission_classes = [HasExportPermission]
    content_negotiation_class = JSONOnlyNegotiation
    http_method_names = ["get"]

    @extend_schema(
        operation_id="export_log",
        parameters=PARAMETERS,
        responses={(200, media_type): OpenApiTypes.BINARY for media_type in MEDIA_TYPES},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Stream a table of the log. The `Link` header gives the URL of its manifest."""
        form = ExportForm(request.query_params)
        # A misspelt filter would export more than was intended.
        if unknown_names := set(request.query_params).difference(form.fields):
            raise exceptions.ValidationError(
                dict.fromkeys(unknown_names, _("There is no such filter."))
            )
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        exporter = exports_exporter.Exporter(form, Export.Channel.API, cast(User, request.user))
        response = exporter.create_response()
        response["Link"] = f'<{reverse("manifest", args=[exporter.export.pk])}>; rel="describedby"'
        return response


class ManifestView(APIView):
    permission_classes = [HasExportPermission]

    @extend_schema(operation_id="get_manifest", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """Return the row counts, checksums and columns of one of your finished exports."""
        manifest = (
            exports_exporter.get_visible_exports(cast(User, request.user)).get(pk=pk).manifest
        )
        if manifest is None:
            raise exceptions.NotFound(_("The export is in progress, or was interrupted."))
        return Response(manifest)


urlpatterns = [
    path("v1/exports/", ExportView.as_view()),
    path("v1/exports/<int:pk>/manifest/", ManifestView.as_view(), name="manifest"),
]
