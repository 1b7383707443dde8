import csv
from typing import Any

from django import forms
from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from recommender import TagError
from recommender.normalization import MAX_TITLE_LENGTH, validate_tag_name
from tagsite.catalog import search
from tagsite.catalog.models import Key

MAX_TAG_LIST_LENGTH = 5000
MAX_ID_DIGITS = 18


class TagListField(forms.CharField):
    """Tag names in the widget's format, which is one CSV row."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=MAX_TAG_LIST_LENGTH, required=False, **kwargs)

    def clean(self, value: Any) -> list[str]:
        [cells] = csv.reader([" ".join(super().clean(value).split())], skipinitialspace=True)
        try:
            return [name for name in map(validate_tag_name, cells) if name]
        except TagError as error:
            raise forms.ValidationError(str(error)) from None


class IdListField(forms.Field):
    """Integer ids. Each submitted value holds one, or several separated by spaces."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        ids = [parse_id(text) for text in " ".join(value or ()).split()]
        if None in ids:
            raise forms.ValidationError(_("The selection is not valid."))
        return [pk for pk in ids if pk]


def parse_id(text: str) -> int | None:
    """Return `text` as a non-negative integer that fits a bigint, or None."""
    return int(text) if text.isdecimal() and len(text) <= MAX_ID_DIGITS else None


class SearchForm(forms.Form):
    q = forms.CharField(label=_("Words"), max_length=MAX_TITLE_LENGTH, required=False)
    tags = TagListField(label=_("Tags"))

    def clean_tags(self) -> list[str]:
        names: list[str] = self.cleaned_data["tags"]
        if len(names) > search.MAX_TAGS:
            raise forms.ValidationError(_("Search by at most %d tags.") % search.MAX_TAGS)
        return names


class BulkAction(TextChoices):
    ADD_TAGS = "add_tags"
    REMOVE_TAGS = "remove_tags"
    MAKE_PRIVATE = "make_private"
    MAKE_PUBLIC = "make_public"
    DOWNLOAD = "download"
    DELETE = "delete"


class BulkActionForm(forms.Form):
    """An action on the uploads in `id`, or on all that match the search in the query string."""

    operation = forms.ChoiceField(choices=BulkAction)
    id = IdListField(required=False)
    all_matching = forms.BooleanField(required=False)
    bulk_tags = TagListField()
    sidecars = forms.BooleanField(required=False)
    confirmed = forms.BooleanField(required=False)

    def clean(self) -> None:
        operation = self.cleaned_data.get("operation")
        needs_tags = operation in (BulkAction.ADD_TAGS, BulkAction.REMOVE_TAGS)
        if needs_tags and self.cleaned_data.get("bulk_tags") == []:
            raise forms.ValidationError(_("Enter a tag first."))


TokenForm = forms.modelform_factory(Key, fields=["name"])
