from typing import Any

from rest_framework import serializers

from tagsite.api.serializers import fields


class MutedTagSerializer(serializers.Serializer[Any]):
    tag = fields.TagField()


class MutedTagListSerializer(serializers.Serializer[Any]):
    results = serializers.ListField(child=serializers.CharField())
