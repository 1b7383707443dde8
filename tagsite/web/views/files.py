"""Serving a resource's stored files, after a permission check."""

from typing import Any

from django import forms
from django.core.files import File
from django.http import (
    Http404,
    HttpRequest,
    HttpResponseBadRequest,
    HttpResponseBase,
    StreamingHttpResponse,
)
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from tagsite.catalog import downloads
from tagsite.catalog.models import Resource, ResourceQuerySet, Upload
from tagsite.core.streaming import stream_zip
from tagsite.web.files import file_response


@require_safe
def serve_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    upload = _get_upload(request, pk)
    if not (download := downloads.get_download(upload, request.user.pk)):
        raise Http404
    return file_response(request, **download._asdict(), inline=upload.kind != "other")


@require_safe
def serve_thumbnail(request: HttpRequest, pk: int) -> HttpResponseBase:
    return _serve_derived_file(request, pk, _get_upload(request, pk).thumbnail, "image/webp")


@require_safe
def serve_large_thumbnail(request: HttpRequest, pk: int) -> HttpResponseBase:
    return _serve_derived_file(request, pk, _get_upload(request, pk).large_thumbnail, "image/webp")


@require_safe
def serve_preview(request: HttpRequest, pk: int) -> HttpResponseBase:
    if not (preview := downloads.get_preview(_get_upload(request, pk))):
        raise Http404
    return _serve_derived_file(request, pk, *preview)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def download_resources(request: HttpRequest) -> HttpResponseBase:
    """Stream a zip file of the resources in `id`, or with `all` of the account's own."""
    parameters = request.POST if request.method == "POST" else request.GET
    account_id = request.user.pk
    resources = Resource.objects.filter_visible_to(account_id)
    if account_id and forms.BooleanField().to_python(parameters.get("all")):
        resources = resources.filter(owner__account=account_id)
    else:
        try:
            resources = resources.filter(pk__in=[int(pk) for pk in parameters.getlist("id")])
        except ValueError:
            return HttpResponseBadRequest(_("Each id must be a whole number."))
        if not any(
            resource.is_downloadable_by(account_id) for resource in resources.select_details()
        ):
            raise Http404
    with_sidecars = bool(forms.BooleanField().to_python(parameters.get("sidecars")))
    return stream_archive(resources, account_id, with_sidecars=with_sidecars)


def stream_archive(
    resources: ResourceQuerySet, account_id: int | None, *, with_sidecars: bool
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        stream_zip(
            downloads.iter_archive_members(resources, account_id, with_sidecars=with_sidecars)
        ),
        content_type="application/zip",
        headers={"Content-Disposition": 'attachment; filename="tagsite-files.zip"'},
    )


def _get_upload(request: HttpRequest, pk: int) -> Upload:
    resources = Resource.objects.filter_visible_to(request.user.pk).select_details()
    upload: Upload | None = getattr(get_object_or_404(resources, pk=pk), "upload", None)
    if upload is None:
        raise Http404
    return upload


def _serve_derived_file(
    request: HttpRequest, pk: int, file: File[Any], media_type: str
) -> HttpResponseBase:
    if not file:
        raise Http404
    name = f"{pk}{downloads.get_extension(media_type)}"
    return file_response(
        request, file=file, size=file.size, name=name, media_type=media_type, inline=True
    )
