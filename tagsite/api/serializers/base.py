from functools import cache
from typing import Any

from rest_framework import serializers

from tagsite.api.serializers import fields


class ContextSerializer(serializers.Serializer[Any]):
    """The request's collection and, with a public or secret key, its user and resource."""

    collection = fields.create_collection_field()
    user = fields.create_external_id_field(
        help_text="Your id for the user. Unsigned, it only groups their log."
    )
    external_id = fields.create_external_id_field(
        help_text="Your id for the resource. Unsigned, it is ignored."
    )
    signature = fields.TextField(
        max_length=100,
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="With a public key: your server's signature over `user` and `external_id`.",
    )


def validate_data(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    return dict(_get_instance(serializer).run_validation(data))


@cache
def _get_instance(serializer: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """Validation keeps no state, and a new instance would copy every field."""
    return serializer()
