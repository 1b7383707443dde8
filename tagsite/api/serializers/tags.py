from typing import Any

from rest_framework import serializers

from tagsite.api.serializers import fields


class CompletionQuerySerializer(serializers.Serializer[Any]):
    q = fields.TagField(required=False, help_text="What has been typed so far.")
    mine = serializers.BooleanField(
        required=False, help_text="With a session: list your tags that have no public use first."
    )
    collection = fields.create_collection_field()


class TagSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    uses = serializers.IntegerField(help_text="Public resources that carry it.")


class CompletionsSerializer(serializers.Serializer[Any]):
    results = TagSerializer(many=True)
    spelling = TagSerializer(allow_null=True, help_text="A much more common spelling of `q`.")
