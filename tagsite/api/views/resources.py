import uuid
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, parsers, permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from tagsite.api import services as api_services
from tagsite.api.request_context import get_request_context
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.resource_requests import (
    ResourceChangeSerializer,
    ResourceFilterSerializer,
    UploadIdSerializer,
    UploadSerializer,
)
from tagsite.api.serializers.resources import (
    ResourcePageSerializer,
    ResourceSerializer,
    serialize_resources,
)
from tagsite.catalog import pagination, search, services, sidecars, uploads
from tagsite.catalog.models import Resource
from tagsite.research.event_log import writer


class ResourceListView(APIView):
    key_kinds = ()
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(
        operation_id="list_resources",
        parameters=[ResourceFilterSerializer],
        responses=ResourcePageSerializer,
    )
    def get(self, request: Request) -> Response:
        """List resources, newest first."""
        filters = validate_data(ResourceFilterSerializer, request.query_params)
        context = get_request_context(request, filters)
        resources = Resource.objects.filter(collection=context.collection_id)
        if filters.get("mine"):
            resources = resources.filter(owner=context.tagger_id, owner__isnull=False)
        else:
            resources = resources.filter(is_public=True)
        if ids := filters.get("id"):
            resources = resources.filter(pk__in=ids)
        matches = search.filter_resources(
            resources,
            context.collection_id,
            title=filters.get("q", ""),
            tags=filters.get("tag", ()),
        )
        page = pagination.paginate(matches, before=filters.get("before"), after=None)
        next_url = page.older and replace_query_param(
            request.build_absolute_uri(), "before", page.older
        )
        return Response(
            {"results": serialize_resources(page.resources, request.user.pk), "next": next_url}
        )

    @extend_schema(
        operation_id="upload", request=UploadSerializer, responses={201: ResourceSerializer}
    )
    def post(self, request: Request) -> Response:
        """Upload a file. It becomes a draft, which a PATCH describes and saves.

        An XMP sidecar joins the draft that has its name, and that draft is returned.
        """
        data = validate_data(UploadSerializer, request.data)
        owner = get_request_context(request, {}).ensure_tagger()
        upload_id = data.get("upload_id") or uuid.uuid4()
        draft = uploads.create_draft(owner, data["file"], upload_id=str(upload_id))
        api_services.reject_if_discarded(draft)
        return Response(_serialize_resource(request, sidecars.join_sidecars(draft).pk), status=201)

    @extend_schema(
        operation_id="discard_upload", parameters=[UploadIdSerializer], responses={204: None}
    )
    def delete(self, request: Request) -> Response:
        """Delete the draft with this `upload_id`, even if its upload is still in progress."""
        upload_id = validate_data(UploadIdSerializer, request.query_params)["upload_id"]
        api_services.discard_upload(
            get_request_context(request, {}).ensure_tagger(), str(upload_id)
        )
        return Response(status=204)


class ResourceDetailView(APIView):
    key_kinds = ()
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]

    @extend_schema(operation_id="get_resource", responses=ResourceSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(_serialize_resource(request, pk))

    @extend_schema(
        operation_id="change_resource",
        request=ResourceChangeSerializer,
        responses=ResourceSerializer,
    )
    def patch(self, request: Request, pk: int) -> Response:
        """Change the fields given, all or none. With a tagging, a save is logged as its outcome."""
        resource = _get_own_resource(request, pk)
        change = validate_data(ResourceChangeSerializer, request.data)
        context = get_request_context(
            request, {"collection": resource.collection.slug, "resource": pk}
        )
        tagging = context.get_tagging_context(change.pop("tagging", None))
        previous_tags = (
            None
            if resource.is_draft
            else [tag.name for tag in search.get_tags_by_resource([pk])[pk]]
        )
        with transaction.atomic():
            services.save_resource(resource, context.ensure_tagger(), **change)
            saved = _serialize_resource(request, pk)
            if tagging and resource.is_draft:
                writer.link_resource(tagging)
            elif tagging:
                api_services.log_outcome(tagging, saved["tags"], saved["origins"], previous_tags)
        return Response(saved)

    @extend_schema(operation_id="delete_resource", responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        api_services.delete_resource(_get_own_resource(request, pk))
        return Response(status=204)


def _get_own_resource(request: Request, pk: int) -> Resource:
    visible = Resource.objects.filter_visible_to(request.user.pk)
    resource = visible.select_related("collection", "owner").get(pk=pk)
    if not resource.is_owned_by(request.user.pk):
        raise exceptions.PermissionDenied(_("Only its owner can change a resource."))
    return resource


def _serialize_resource(request: Request, pk: int) -> dict[str, Any]:
    resource = Resource.objects.filter_visible_to(request.user.pk).select_details().get(pk=pk)
    return serialize_resources([resource], request.user.pk)[0]
