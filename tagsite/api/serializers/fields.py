"""Fields that several endpoints share."""

from typing import Any

from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from recommender import TagError
from recommender.normalization import (
    MAX_ID_LENGTH,
    MAX_TAG_LENGTH,
    MAX_TAGS_PER_POST,
    MAX_TITLE_LENGTH,
    validate_tag_name,
)
from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH, Assignment

MAX_ID = 2**63 - 1
USER_ORIGINS = [Assignment.Origin.TYPED, Assignment.Origin.SUGGESTED, Assignment.Origin.COPIED]


class TextField(serializers.CharField):
    """Rejects JSON numbers, which have lost their leading zeros when they are parsed."""

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class ExternalIdField(TextField):
    """Another site's id, compared exactly. Line breaks would make a signed message ambiguous."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=MAX_ID_LENGTH, trim_whitespace=False, **kwargs)
        self.validators.append(
            RegexValidator(r"^[^\n]*\Z", _("An id must not contain a line break."))
        )


class TagField(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_blank=True, max_length=MAX_TAG_LENGTH, **kwargs)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        """`validate_tag_name` covers what CharField's validators do, several times faster."""
        is_empty, data = self.validate_empty_values(data)
        if is_empty:
            return data
        if not isinstance(data, str):
            raise serializers.ValidationError(_("A tag is a string."), "invalid")
        try:
            return validate_tag_name(data)
        except TagError as error:
            raise serializers.ValidationError(str(error), "invalid") from None


def create_tags_field(max_length: int = MAX_TAGS_PER_POST, **kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=TagField(), max_length=max_length, required=False, **kwargs)


def create_description_field() -> TextField:
    return TextField(
        max_length=MAX_DESCRIPTION_LENGTH, allow_blank=True, required=False, help_text="Plain text."
    )


def create_title_field(**kwargs: Any) -> TextField:
    return TextField(max_length=MAX_TITLE_LENGTH, allow_blank=True, required=False, **kwargs)


def create_origins_field(*extra_origins: str) -> serializers.DictField:
    return serializers.DictField(
        child=serializers.ChoiceField([*USER_ORIGINS, *extra_origins]),
        required=False,
        help_text="How each new tag was entered. Default: typed.",
    )


def create_external_id_field(**kwargs: Any) -> ExternalIdField:
    return ExternalIdField(required=False, allow_null=True, allow_blank=True, **kwargs)


def create_id_field(**kwargs: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_ID, required=False, **kwargs)


def create_collection_field() -> serializers.SlugField:
    return serializers.SlugField(
        max_length=50,
        required=False,
        help_text="A collection's slug. Default: the key's collection, or else `default`.",
    )


def create_tagging_field(**kwargs: Any) -> serializers.UUIDField:
    return serializers.UUIDField(
        help_text="A client-generated UUID for one user's tagging of one resource.", **kwargs
    )
