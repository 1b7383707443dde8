"""The filter forms that admin, the API and the commands share."""

from dataclasses import fields
from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from tagsite.catalog.models import Collection
from tagsite.research.exports.formats import FORMATS
from tagsite.research.exports.tables import ALL_TABLES, TABLES
from tagsite.research.filters import LogFilter
from tagsite.research.measures import measure_choices
from tagsite.research.models import Experiment, Replay

INCLUDE, EXCLUDE = "include", "exclude"
INCLUSION_CHOICES = [(INCLUDE, _("Include")), (EXCLUDE, _("Leave out"))]
GROUPINGS = {"arm": _("Arm"), "method": _("Method"), "snapshot": _("Snapshot"), "date": _("Date")}


def _create_date_field(label: Any) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    errors = {"invalid": _("Write a date as YYYY-MM-DD.")}
    # Only one format, because 01/02 is ambiguous.
    return forms.DateField(
        label=label,
        required=False,
        widget=widget,
        input_formats=["%Y-%m-%d"],
        error_messages=errors,
    )


class ScopeForm(forms.Form):
    collection = forms.ModelChoiceField(
        Collection.objects.order_by("slug"),
        label=_("Collection"),
        empty_label=_("All"),
        to_field_name="slug",
        required=False,
        error_messages={"invalid_choice": _("There is no collection “%(value)s”.")},
    )
    experiment = forms.ModelChoiceField(
        Experiment.objects.order_by("-pk"),
        label=_("Experiment"),
        empty_label=_("Any or none"),
        to_field_name="slug",
        required=False,
        error_messages={"invalid_choice": _("There is no experiment “%(value)s”.")},
    )
    since = _create_date_field(_("From"))
    until = _create_date_field(_("To"))

    def clean(self) -> None:
        super().clean()
        collection, experiment, since, until = map(
            self.cleaned_data.get, ["collection", "experiment", "since", "until"]
        )
        if since and until and until < since:
            self.add_error("until", _("The last day comes before the first."))
        if collection and experiment and experiment.collection_id != collection.pk:
            self.add_error("experiment", _("That experiment belongs to another collection."))


class LogFilterForm(ScopeForm):
    defaults: dict[str, str] = {}

    staff = forms.ChoiceField(label=_("Staff"), choices=INCLUSION_CHOICES)
    simulated = forms.ChoiceField(label=_("Simulated"), choices=INCLUSION_CHOICES)

    def __init__(self, data: Any) -> None:
        values = {name: data.get(name) for name in self.base_fields if data.get(name)}
        super().__init__(self.defaults | values, label_suffix="")

    def get_filter(self) -> LogFilter:
        values = {field.name: self.cleaned_data[field.name] for field in fields(LogFilter)}
        flags = {name: values[name] == INCLUDE for name in ("staff", "simulated")}
        return LogFilter(**values | flags)


class DashboardForm(LogFilterForm):
    defaults = {"staff": EXCLUDE, "simulated": EXCLUDE}

    by = forms.ChoiceField(choices=GROUPINGS.items(), required=False, widget=forms.HiddenInput)
    measure = forms.ChoiceField(
        label=_("Plot over time"),
        choices=lambda: [("", _("The primary measure")), *measure_choices()],
        required=False,
    )


class ExportForm(LogFilterForm):
    """Exports have `staff` and `simulated` columns, so they include both by default."""

    defaults = {"staff": INCLUDE, "simulated": INCLUDE, "table": "shown", "format": "csv"}

    table = forms.ChoiceField(
        label=_("Table"),
        choices=[
            *((name, table.description) for name, table in TABLES.items()),
            (ALL_TABLES, _("Every table and the manifest, in a zip file.")),
        ],
        widget=forms.RadioSelect,
    )
    format = forms.ChoiceField(
        label=_("Format"),
        choices=[(name, export_format.title) for name, export_format in FORMATS.items()],
    )


class ReplayForm(ScopeForm, forms.ModelForm[Replay]):
    class Meta:
        model = Replay
        fields = ["method", "options", "collection", "experiment", "since", "until", "with_staff"]
        widgets = {"options": forms.TextInput}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A model is fitted on one collection.
        collection = cast("forms.ModelChoiceField[Collection]", self.fields["collection"])
        collection.required, collection.empty_label = True, None
