from typing import Any

from django.db.models import Prefetch, Q
from rest_framework import serializers

from tagsite.api.serializers import fields
from tagsite.catalog import display_names
from tagsite.catalog.models import Assignment, Post, Resource, Tag


class ResourceIdSerializer(serializers.Serializer[Any]):
    external_id = fields.ExternalIdField(help_text="Your id for the resource.")


class UserIdSerializer(serializers.Serializer[Any]):
    user = fields.ExternalIdField(help_text="Your id for the user.")


class ExternalChangeSerializer(ResourceIdSerializer):
    user = fields.create_external_id_field(
        help_text="Whose tags these are. Default: an anonymous user's."
    )
    title = fields.create_title_field()
    description = fields.create_description_field()
    tags = fields.create_tags_field(help_text="Replaces this user's tags on it. Others' tags stay.")
    private = serializers.BooleanField(required=False, help_text="No model learns from it.")
    tagging = fields.create_tagging_field(required=False, allow_null=True)


class ExternalPostSerializer(serializers.Serializer[Any]):
    user = serializers.CharField(allow_null=True)
    tags = serializers.ListField(child=serializers.CharField())


class ExternalResourceSerializer(serializers.Serializer[Any]):
    external_id = serializers.CharField()
    title = serializers.CharField(allow_blank=True)
    description = serializers.CharField(allow_blank=True)
    private = serializers.BooleanField()
    posts = ExternalPostSerializer(many=True, help_text="Read through merges and blocks.")


def serialize_external_resource(resource: Resource, post_filter: Q) -> dict[str, Any]:
    assignments = Assignment.objects.select_related("tag__alias_of").order_by("position")
    posts = resource.posts.filter(post_filter, tagger__source=resource.source_id)
    posts = posts.select_related("tagger", "spelling")
    return {
        "external_id": resource.external_id,
        "title": resource.title,
        "description": resource.description,
        "private": resource.is_private,
        "posts": [
            {"user": post.tagger.external_id or None, "tags": get_tag_names(post)}
            for post in posts.order_by("pk").prefetch_related(Prefetch("assignments", assignments))
        ],
    }


def get_tag_names(post: Post) -> list[str]:
    tags = dict.fromkeys(assignment.tag.canonical for assignment in post.assignments.all())
    return [
        display_names.get_display_name(tag, post) for tag in tags if tag.state != Tag.State.BLOCKED
    ]
