"""Resources as JSON, for the API and for the pages' scripts."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Prefetch
from django.db.models.functions import Coalesce
from rest_framework import serializers

from tagsite.api.serializers.files import FileSerializer, serialize_file
from tagsite.catalog import display_names, search
from tagsite.catalog.models import Assignment, Post, Resource, Tag
from tagsite.embeddings.queries import EmbeddingState, get_states


class ResourceSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    url = serializers.CharField(help_text="Its page.")
    collection = serializers.SlugField()
    external_id = serializers.CharField(allow_null=True, help_text="For the owner only.")
    title = serializers.CharField(allow_blank=True)
    description = serializers.CharField(allow_blank=True)
    tags = serializers.ListField(child=serializers.CharField())
    origins = serializers.DictField(child=serializers.CharField(), help_text="For the owner only.")
    rejected = serializers.ListField(child=serializers.CharField(), help_text="For the owner only.")
    private = serializers.BooleanField()
    draft = serializers.BooleanField()
    synthetic = serializers.BooleanField()
    file = FileSerializer(allow_null=True)
    embedding = serializers.ChoiceField(
        [state.value for state in EmbeddingState],
        allow_null=True,
        help_text="For the owner only: whether suggestions can use the file's content.",
    )


class ResourcePageSerializer(serializers.Serializer[Any]):
    results = ResourceSerializer(many=True)
    next = serializers.URLField(allow_null=True)


def serialize_resources(
    resources: Sequence[Resource], account_id: int | None
) -> list[dict[str, Any]]:
    """Serialize resources loaded with `select_details`, in a fixed number of queries."""
    tags = search.get_tags_by_resource(resource.pk for resource in resources)
    own_resources = {resource for resource in resources if resource.is_owned_by(account_id)}
    assignments = Prefetch("assignments", Assignment.objects.select_related("tag__alias_of"))
    own_posts = Post.objects.filter(resource__in=own_resources, tagger__account=account_id)
    own_posts = own_posts.select_related("spelling").prefetch_related(assignments)
    posts = {post.resource_id: post for post in own_posts}
    proposed_ids = _get_proposed_tag_ids(own_resources)
    embedding_states = get_states([resource.pk for resource in own_resources])
    return [
        {
            "id": resource.pk,
            "url": resource.get_absolute_url(),
            "collection": resource.collection.slug,
            "external_id": resource.external_id if resource in own_resources else None,
            "title": resource.title,
            "description": resource.description,
            "tags": [tag.name for tag in tags[resource.pk]],
            **_serialize_post(
                posts.get(resource.pk),
                [tag for tag in tags[resource.pk] if (resource.pk, tag.pk) in proposed_ids],
            ),
            "private": resource.is_private,
            "draft": resource.is_draft,
            "synthetic": bool(resource.source and resource.source.is_synthetic),
            "file": serialize_file(resource, account_id),
            "embedding": embedding_states.get(resource.pk),
        }
        for resource in resources
    ]


def _get_proposed_tag_ids(resources: Collection[Resource]) -> set[tuple[int, int]]:
    """Return the (resource id, canonical tag id) of each approved proposal."""
    assignments = Assignment.objects.filter(
        post__resource__in=resources, origin=Assignment.Origin.PROPOSED
    )
    return set(assignments.values_list("post__resource", Coalesce("tag__alias_of", "tag")))


def _serialize_post(post: Post | None, proposed_tags: Sequence[Tag]) -> dict[str, Any]:
    if post is None:
        return {"origins": {}, "rejected": []}
    origins: dict[str, str] = {tag.name: Assignment.Origin.PROPOSED for tag in proposed_tags}
    origins |= {
        display_names.get_display_name(assignment.tag.canonical, post): assignment.origin
        for assignment in post.assignments.all()
    }
    return {"origins": origins, "rejected": post.rejected}
