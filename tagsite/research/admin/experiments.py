from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection
from tagsite.research import experiments
from tagsite.research.admin.base import ResearchAdmin
from tagsite.research.models import Arm, Experiment


class FrozenAfterLaunchMixin(admin.options.BaseModelAdmin[Any]):
    """Denies changing or deleting a launched experiment and its arms."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_draft(obj) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_draft(obj) and super().has_delete_permission(request, obj)


def _is_draft(experiment: Experiment | None) -> bool:
    return experiment is None or experiment.launched_at is None


class ArmInline(FrozenAfterLaunchMixin, admin.TabularInline[Arm, Experiment]):
    model = Arm
    fields = ["name", "method", "options", "weight"]
    verbose_name_plural = _("Arms (the first is the control)")
    formfield_overrides = {models.JSONField: {"widget": forms.TextInput}}
    extra = 0
    min_num = 2
    max_num = experiments.MAX_ARMS


@admin.register(Experiment)
class ExperimentAdmin(FrozenAfterLaunchMixin, ResearchAdmin):
    change_form_template = "admin/research/experiment.html"
    list_display = ["slug", "collection", "status", "starts_at", "ends_at", "results"]
    list_select_related = ["collection"]
    fields = [
        "slug",
        "collection",
        "hypothesis",
        "design",
        "primary_measure",
        "starts_at",
        "ends_at",
        "detectable_difference",
    ]
    readonly_fields = ["detectable_difference"]
    formfield_overrides = {models.TextField: {"widget": forms.Textarea({"rows": 3})}}
    inlines = [ArmInline]
    actions = None

    @admin.display(description=_("status"))
    def status(self, experiment: Experiment) -> str:
        return experiments.get_status(experiment)

    @admin.display(description=_("results"))
    def results(self, experiment: Experiment) -> str:
        if experiment.launched_at is None:
            return ""
        return format_html('<a href="{}">{}</a>', get_dashboard_url(experiment), _("Dashboard"))

    @admin.display(description=_("could detect"))
    def detectable_difference(self, experiment: Experiment) -> str:
        # This imports SciPy, which would slow the start of every process.
        from tagsite.research.dashboard import presentation

        if experiment.pk is None:
            return str(_("Save the experiment to see an estimate."))
        # After a failed validation, `experiment` has the submitted values.
        return presentation.describe_power(Experiment.objects.get(pk=experiment.pk))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [name for name in self.fields if _is_draft(obj) or name != "detectable_difference"]

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        experiment = super().get_object(request, object_id, from_field)
        if experiment and request.method == "POST":
            # Otherwise a save that began before a launch could commit after it.
            experiment.refresh_from_db(from_queryset=Experiment.objects.select_for_update())
        return experiment

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        default = Collection.objects.filter(slug=DEFAULT_COLLECTION).first()
        return {"collection": default, **super().get_changeform_initial_data(request)}

    def response_post_save_add(self, request: HttpRequest, obj: Experiment) -> HttpResponseRedirect:
        """Redirect to the change page, which has the launch button."""
        return redirect("admin:research_experiment_change", obj.pk)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if experiment := context["original"]:
            context |= {"status": self.status(experiment), "results": self.results(experiment)}
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.control_view)
        control = path("<int:pk>/control/", view, name="research_experiment_control")
        return [control, *super().get_urls()]

    @method_decorator(require_POST)
    def control_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        experiment = get_object_or_404(Experiment, pk=pk)
        is_launch = "launch" in request.POST
        action = experiments.launch_experiment if is_launch else experiments.stop_experiment
        try:
            action(experiment)
        except ValidationError as error:
            self.message_user(request, error.messages[0], messages.ERROR)
        else:
            message = _("Launched. Its definition is frozen.") if is_launch else _("Stopped early.")
            self.log_change(request, experiment, str(message))
            self.message_user(request, message)
        return redirect("admin:research_experiment_change", pk)


def get_dashboard_url(experiment: Experiment) -> str:
    query = {"experiment": experiment.slug}
    if hasattr(experiment.collection, "simulation"):
        query["simulated"] = "include"
    return reverse("admin:research_dailyrollup_changelist", query=query)
