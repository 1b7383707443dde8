"""The endpoints with which another site's server synchronises its resources and users."""

from dataclasses import replace
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from tagsite.api import services as api_services
from tagsite.api.authentication import KeyAuthentication
from tagsite.api.request_context import ExternalRequestContext, get_external_context
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.external import (
    ExternalChangeSerializer,
    ExternalResourceSerializer,
    ResourceIdSerializer,
    UserIdSerializer,
    get_tag_names,
    serialize_external_resource,
)
from tagsite.catalog import external, services
from tagsite.catalog.models import Assignment, Key, Post, Resource, Tagger
from tagsite.research.event_log import erasure
from tagsite.research.models import Event, Tagging


class HasKey(permissions.BasePermission):
    message = "Send a secret key in the header `Authorization: Bearer KEY`."

    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.auth is not None


class SecretKeyView(APIView):
    authentication_classes = [KeyAuthentication]
    key_kinds = [Key.Kind.SECRET]
    permission_classes = [HasKey]

    def get_context(self, data: dict[str, Any]) -> ExternalRequestContext:
        return get_external_context(cast(Key, self.request.auth), data)


class ExternalResourceView(SecretKeyView):
    @extend_schema(
        operation_id="get_external_resource",
        parameters=[ResourceIdSerializer],
        responses=ExternalResourceSerializer,
    )
    def get(self, request: Request) -> Response:
        """Return one of your resources, with each user's tags."""
        context = self.get_context(validate_data(ResourceIdSerializer, request.query_params))
        resource = Resource.objects.get(pk=context.resource_id or 0)
        return Response(serialize_external_resource(resource, Q()))

    @extend_schema(
        operation_id="save_external_resource",
        request=ExternalChangeSerializer,
        responses=ExternalResourceSerializer,
    )
    def put(self, request: Request) -> Response:
        """Create a resource or change the fields given. The response holds this user's post only.

        Naming the widget's tagging confirms its outcome in the log.
        """
        change = validate_data(ExternalChangeSerializer, request.data)
        context = self.get_context(change)
        with transaction.atomic():
            tagger = context.ensure_tagger()
            tagging = _lock_tagging(context, change.get("tagging"))
            origins = _get_origins(tagging) if tagging else {}
            previous_tags = _get_saved_tags(tagger, context.resource_id) if tagging else None
            resource = external.save_resource(
                tagger,
                change["external_id"],
                title=change.get("title"),
                description=change.get("description"),
                tags=change.get("tags"),
                private=change.get("private"),
                origins=origins,
            )
            if tagging and "tags" in change:
                tagging_context = context.create_tagging_context(tagging.pk, tagging.tagger_id)
                api_services.log_outcome(
                    replace(tagging_context, resource_id=resource.pk),
                    change["tags"],
                    origins,
                    previous_tags,
                )
        return Response(serialize_external_resource(resource, Q(tagger=tagger)))

    @extend_schema(
        operation_id="delete_external_resource",
        parameters=[ResourceIdSerializer],
        responses={204: None},
    )
    def delete(self, request: Request) -> Response:
        """Delete a resource with everyone's tags on it, if it exists."""
        context = self.get_context(validate_data(ResourceIdSerializer, request.query_params))
        if context.resource_id:
            services.delete_resource(Resource.objects.get(pk=context.resource_id))
        return Response(status=204)


class ExternalUserView(SecretKeyView):
    @extend_schema(
        operation_id="erase_external_user", parameters=[UserIdSerializer], responses={204: None}
    )
    def delete(self, request: Request) -> Response:
        """Erase a user's log, their tags, and the resources that only they tagged."""
        context = self.get_context(validate_data(UserIdSerializer, request.query_params))
        tagged = Post.objects.filter(tagger=context.tagger_id).values("resource")
        unverified = context.get_unverified_taggers(Tagging.objects.filter(resource__in=tagged))
        with transaction.atomic():
            # Evaluated first, because the query reads the log that is about to be erased.
            taggers = Tagger.objects.filter(pk__in=[tagger.pk for tagger in unverified])
            erasure.erase_taggers(taggers)
            taggers.delete()
        if context.tagger_id:
            erasure.erase_taggers(Tagger.objects.filter(pk=context.tagger_id))
            external.delete_tagger(context.ensure_tagger())
        return Response(status=204)


def _lock_tagging(context: ExternalRequestContext, tagging_id: UUID | None) -> Tagging | None:
    """Return the user's tagging. A save never starts one, since it carries no consent."""
    if tagging_id is None:
        return None
    taggings = Tagging.objects.filter(pk=tagging_id)
    own_taggings = taggings.filter(
        Q(tagger=context.tagger_id) | Q(tagger__in=context.get_unverified_taggers(taggings))
    )
    # Locked, or a concurrent erasure could delete its tagger and make the save fail.
    return own_taggings.select_for_update(no_key=True).first()


def _get_saved_tags(tagger: Tagger, resource_id: int | None) -> list[str] | None:
    """Return the tagger's tags, both as written and as they read, or None without a post."""
    post = tagger.posts.filter(resource=resource_id).first() if resource_id else None
    return None if post is None else [*post.tag_keys, *get_tag_names(post)]


def _get_origins(tagging: Tagging) -> dict[str, str]:
    """A tag's origin is `suggested` if its last event is an accept."""
    last_kinds = dict(tagging.events.order_by("sequence").values_list("key", "kind"))
    accepted = (key for key, kind in last_kinds.items() if kind == Event.Kind.ACCEPT)
    return dict.fromkeys(accepted, Assignment.Origin.SUGGESTED)
