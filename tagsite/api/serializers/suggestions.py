from typing import Any

from rest_framework import serializers

from recommender.normalization import MAX_DESCRIPTION_LENGTH
from tagsite.api.pipeline import ServedResponse
from tagsite.api.serializers import fields
from tagsite.api.serializers.base import ContextSerializer
from tagsite.catalog.services import MAX_REJECTED
from tagsite.suggestions import serving


class SuggestionRequestSerializer(ContextSerializer):
    tags = fields.create_tags_field(help_text="The tags entered so far.")
    title = fields.create_title_field(allow_null=True, help_text="A title or file name.")
    description = fields.TextField(
        max_length=MAX_DESCRIPTION_LENGTH,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="The whole description, as plain text or HTML.",
    )
    keywords = fields.create_tags_field(
        help_text="Keywords embedded in the file. They are suggested first."
    )
    rejected = fields.create_tags_field(MAX_REJECTED, help_text="Tags not to suggest.")
    limit = serializers.IntegerField(
        min_value=1,
        max_value=serving.MAX_SUGGESTIONS,
        required=False,
        allow_null=True,
        help_text="Return this many from the ranking, in place of those that the method chooses.",
    )
    resource = fields.create_id_field(allow_null=True, help_text="The resource being tagged.")
    tagging = fields.create_tagging_field(required=False, allow_null=True)


class FileSuggestionRequestSerializer(SuggestionRequestSerializer):
    file = serializers.FileField(help_text="With a secret key. It is embedded, and not kept.")


class SuggestionSerializer(serializers.Serializer[Any]):
    tag = serializers.CharField()
    score = serializers.FloatField()
    reason = serializers.CharField()
    chosen = serializers.BooleanField(help_text="Whether it is above the method's cutoff.")


class SuggestionResponseSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(help_text="What events about this list give as `list`.")
    method = serializers.CharField(allow_null=True)
    model = serializers.IntegerField(allow_null=True, help_text="The snapshot that served it.")
    suggestions = SuggestionSerializer(many=True)
    note = serializers.CharField(allow_null=True, help_text="Why the list is empty.")
    logged = serializers.BooleanField()
    file_used = serializers.BooleanField(help_text="Whether the file's embedding was available.")


def serialize_response(served: ServedResponse, *, is_file_used: bool) -> dict[str, Any]:
    """Return the fields of SuggestionResponseSerializer, which would be several times slower."""
    response = served.response
    return {
        "id": served.impression_id,
        "method": response.method,
        "model": response.snapshot_id,
        "suggestions": [
            {"tag": item.tag, "score": item.score, "reason": item.reason, "chosen": item.chosen}
            for item in response.suggestions
        ],
        "note": response.note,
        "logged": served.is_logged,
        "file_used": is_file_used,
    }
