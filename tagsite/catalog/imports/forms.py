"""The forms of an import in admin."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from recommender import ReadError
from recommender.reading import ReadOptions
from recommender.reading.options import DATE_ORDERS, SEPARATORS, TIME_UNITS
from tagsite.catalog.imports.importer import MAX_SOURCE_NAME
from tagsite.catalog.models import Collection, ImportJob

ROLE_LABELS = {
    "resource": _("Resource id"),
    "tags": _("Tags, several in a cell"),
    "tag": _("Tag, one in a cell"),
    "title": _("Title"),
    "description": _("Description"),
    "user": _("User"),
    "time": _("Time"),
    "visibility": _("Visibility, as a word"),
    "private": _("Private if true"),
    "public": _("Public if true"),
}
# A role's value is "" for automatic, or this prefix and a column name, which is empty for none.
_COLUMN_PREFIX = "="


def _create_choice_field(label: Any, option: str, values: tuple[str, ...]) -> forms.ChoiceField:
    choices = [("", _("Automatic")), *((value, value) for value in values)]
    return forms.ChoiceField(label=label, help_text=option, choices=choices, required=False)


class UploadForm(forms.Form):
    collection = forms.ModelChoiceField(Collection.objects.order_by("name"), label=_("Collection"))
    file = forms.FileField(
        label=_("File"),
        max_length=MAX_SOURCE_NAME,
        help_text=_(
            "CSV, JSON, a workbook, bookmarks, or an export from WordPress, Stack Exchange, "
            "Pinboard, Pocket, Raindrop or ExifTool. It may be gzipped."
        ),
    )


class OptionsForm(forms.Form):
    """Each help text is the command-line option by which the reader's errors name the field."""

    ignore_columns = forms.MultipleChoiceField(
        label=_("Columns to ignore"), help_text="--ignore-column", required=False
    )
    tag_separator = _create_choice_field(
        _("Tag separator"), "--tag-separator", (*SEPARATORS, "list", "angle", "none", *"，、；")
    )
    date_order = _create_choice_field(_("Date order"), "--date-order", DATE_ORDERS)
    time_unit = _create_choice_field(_("Time unit"), "--time-unit", TIME_UNITS)
    separator = _create_choice_field(
        _("Column separator"), "--separator", ("comma", "semicolon", "tab", "pipe")
    )
    encoding = forms.CharField(
        label=_("Encoding"), help_text="--encoding", max_length=40, required=False
    )
    sheet = forms.CharField(label=_("Sheet"), help_text="--sheet", max_length=255, required=False)
    skip_bad_rows = forms.BooleanField(
        label=_("Skip bad rows"), help_text="--skip-bad-rows", required=False
    )
    source_name = forms.CharField(
        label=_("Source name"),
        help_text=_("The default is the file's name. An earlier import's name updates it."),
        max_length=MAX_SOURCE_NAME,
        required=False,
    )

    def __init__(self, job: ImportJob, data: Any = None) -> None:
        overrides = job.options.get("columns", {})
        initial = {role: _COLUMN_PREFIX + name for role, name in overrides.items()}
        super().__init__(data, initial={**job.options, **initial, "source_name": job.source_name})
        names = job.preview.get("columns", [])
        self.fields["ignore_columns"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        for role, label in ROLE_LABELS.items():
            detected_name = role not in overrides and job.preview.get("mapping", {}).get(role)
            choices = [
                ("", _("Automatic: %s") % detected_name if detected_name else _("Automatic")),
                (_COLUMN_PREFIX, _("No column")),
                *((_COLUMN_PREFIX + name, name) for name in names),
            ]
            self.fields[role] = forms.ChoiceField(
                label=label, help_text=f"--column {role}=", choices=choices, required=False
            )
        self.order_fields(list(ROLE_LABELS))

    def clean(self) -> None:
        try:
            ReadOptions(**self.get_options())
        except ReadError as error:
            raise forms.ValidationError(str(error)) from None

    def get_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `ReadOptions`."""
        values = {name: value for name, value in self.cleaned_data.items() if value}
        values.pop("source_name", None)
        columns = {
            role: values.pop(role).removeprefix(_COLUMN_PREFIX)
            for role in ROLE_LABELS
            if role in values
        }
        return values | {"columns": columns}
