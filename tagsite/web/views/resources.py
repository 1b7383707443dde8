"""The upload page, and the pages of one resource."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from recommender.normalization import MAX_TITLE_LENGTH
from tagsite.api import services
from tagsite.api.serializers.files import serialize_file
from tagsite.api.serializers.resources import serialize_resources
from tagsite.catalog import search
from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH, Resource, ResourceQuerySet, Source
from tagsite.suggestions import similarity
from tagsite.web.galleries import Gallery, build_tiles

DRAFTS_PER_PAGE = 250
MAX_SIMILAR_RESOURCES = 12


@require_safe
@never_cache
@login_required
def show_upload_page(request: HttpRequest) -> HttpResponse:
    drafts = _filter_drafts(request)
    page = Paginator(drafts.select_details(), DRAFTS_PER_PAGE).get_page(request.GET.get("page"))
    resources = list(page)
    # The script needs every draft's name and size, to detect a file that is dropped again.
    others = drafts.exclude(pk__in=[resource.pk for resource in resources])
    rows = others.values_list("pk", "external_id", "upload__name", "upload__size")
    other_drafts = [
        {"id": upload_id, "name": name, "size": size, "source": reverse("file", args=[pk])}
        for pk, upload_id, name, size in rows
    ]
    context = _build_form_context(request, resources, otherDrafts=other_drafts)
    return render(request, "site/upload.html", context | {"page": page})


@require_safe
@never_cache
@login_required
def show_edit_page(request: HttpRequest, pk: int) -> HttpResponse:
    resource = _get_own_resource(request, pk)
    if resource.is_draft:
        page_index = _filter_drafts(request).filter(pk__lt=pk).count() // DRAFTS_PER_PAGE
        return redirect(reverse("upload", query={"page": page_index + 1} if page_index else None))
    return render(request, "site/edit.html", _build_form_context(request, [resource]))


@require_safe
def show_resource(request: HttpRequest, pk: int) -> HttpResponse:
    resource = _get_visible_resource(request, pk)
    gallery = Gallery.from_resource_page(request, resource)
    previous_id, next_id = gallery.get_neighbor_ids(resource.pk)
    similar = similarity.find_similar_resources(resource, request.user.pk, MAX_SIMILAR_RESOURCES)
    context = {
        "similar_tiles": build_tiles(similar, request.user.pk) if similar else [],
        "gallery": gallery,
        "previous_id": previous_id,
        "next_id": next_id,
        "resource": resource,
        "collection": resource.collection,
        "tags": search.get_tags_by_resource([resource.pk])[resource.pk],
        "is_owner": resource.is_owned_by(request.user.pk),
        "file": serialize_file(resource, request.user.pk),
    }
    return render(request, "site/resource.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def delete_resource(request: HttpRequest, pk: int) -> HttpResponse:
    resource = _get_own_resource(request, pk)
    if request.method != "POST":
        return render(request, "site/resource_delete.html", {"resource": resource})
    services.delete_resource(resource)
    messages.success(request, _("“%s” was deleted.") % resource)
    return redirect("mine")


def _get_visible_resource(request: HttpRequest, pk: int) -> Resource:
    return get_object_or_404(
        Resource.objects.filter_visible_to(request.user.pk).select_details(), pk=pk
    )


def _get_own_resource(request: HttpRequest, pk: int) -> Resource:
    return get_object_or_404(
        Resource.objects.select_details(), pk=pk, owner__account=request.user.pk
    )


def _filter_drafts(request: HttpRequest) -> ResourceQuerySet:
    return Resource.objects.filter(owner__account=request.user.pk, is_draft=True).order_by("pk")


def _build_form_context(
    request: HttpRequest, resources: Sequence[Resource], **extra_state: Any
) -> dict[str, Any]:
    return {
        "state": {
            "resources": serialize_resources(resources, request.user.pk),
            "account": request.user.pk,
            "logging": getattr(request.user, "has_research_consent", False),
            "maxBytes": settings.MAX_UPLOAD_BYTES,
            **extra_state,
        },
        "max_title_length": MAX_TITLE_LENGTH,
        "max_description_length": MAX_DESCRIPTION_LENGTH,
        "draft_days": settings.DRAFT_DAYS,
        "has_starter": Source.objects.filter(is_synthetic=True).exists(),
    }
