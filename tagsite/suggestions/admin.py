from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from msgspec import to_builtins

from recommender import OptionError
from recommender.methods import checked_options
from recommender.normalization import MAX_TITLE_LENGTH
from tagsite.core.admin import NoDeleteMixin, ReadOnlyMixin
from tagsite.suggestions import lifecycle, serving
from tagsite.suggestions.models import Recommender, Snapshot

MAX_LISTED_SNAPSHOTS = 10
PREVIEW_LIMIT = 15


class PreviewForm(forms.Form):
    tags = forms.CharField(label=_("Tags, with commas between"), required=False, max_length=2000)
    title = forms.CharField(label=_("Title"), required=False, max_length=MAX_TITLE_LENGTH)

    def get_response(self, recommender: Recommender) -> serving.SuggestionResponse | None:
        """Return an anonymous user's suggestions. Nothing is logged."""
        if not self.is_valid():
            return None
        suggestion_request = serving.SuggestionRequest(
            collection_id=recommender.collection_id,
            recommender_id=recommender.pk,
            tags=self.cleaned_data["tags"].split(","),
            title=self.cleaned_data["title"],
            limit=PREVIEW_LIMIT,
        )
        return serving.suggest(suggestion_request)


@admin.register(Recommender)
class RecommenderAdmin(NoDeleteMixin, admin.ModelAdmin[Recommender]):
    list_display = ["__str__", "is_live", "get_status", "rebuild_minutes", "checked_at"]
    list_select_related = ["collection"]
    list_filter = ["collection", "is_live"]
    ordering = ["collection", "-is_live", "-pk"]
    fields = ["collection", "method", "options", "get_effective_options", "rebuild_minutes"]
    actions = ["rebuild_now"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        if obj is None:
            return ["get_effective_options"]
        # Changing an arm would spoil its experiment.
        frozen_fields = ["method", "options"] if obj.needed_until else []
        return ["collection", "get_effective_options", *frozen_fields]

    @admin.display(description=_("status"))
    def get_status(self, recommender: Recommender) -> str:
        if recommender.warning:
            return recommender.warning
        if recommender.requested_at:
            return str(_("Waiting for a rebuild"))
        return str(_("Idle") if recommender.is_stale else _("Up to date"))

    @admin.display(description=_("options in force"))
    def get_effective_options(self, recommender: Recommender) -> str:
        try:
            options = to_builtins(checked_options(recommender.method, recommender.fit_options))
        except OptionError, TypeError:  # The form, shown again, says what is wrong.
            return ""
        return ", ".join(f"{name} = {value}" for name, value in options.items())

    def save_model(self, request: HttpRequest, obj: Recommender, form: Any, change: bool) -> None:
        # Saving every field would write back what a worker has since changed.
        obj.save(update_fields=form.changed_data if change else None)
        if not change or {"method", "options"} & set(form.changed_data):
            lifecycle.request_rebuild(Recommender.objects.filter(pk=obj.pk))

    @admin.action(description=_("Rebuild now"), permissions=["change"])
    def rebuild_now(self, request: HttpRequest, recommenders: QuerySet[Recommender]) -> None:
        lifecycle.request_rebuild(recommenders)
        self.message_user(request, _("The rebuild is queued."))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if recommender := context["original"]:
            preview_form = PreviewForm(request.GET if "tags" in request.GET else None)
            ready = list(recommender.snapshots.ready())
            latest = recommender.snapshots.order_by("-pk")[:MAX_LISTED_SNAPSHOTS]
            scored = recommender.snapshots.exclude(score=None).order_by("-pk")[:1]
            snapshots = sorted({*ready, *latest, *scored}, key=lambda snapshot: -snapshot.pk)
            context |= {
                "status": self.get_status(recommender),
                "serving": ready[0] if ready else None,
                "snapshots": [
                    (snapshot, lifecycle.get_rollback_error(snapshot)) for snapshot in snapshots
                ],
                "preview_form": preview_form,
                "response": preview_form.get_response(recommender),
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.handle_control_form)
        control = path("<int:pk>/control/", view, name="suggestions_recommender_control")
        return [control, *super().get_urls()]

    @method_decorator(require_POST)
    def handle_control_form(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        recommender = get_object_or_404(Recommender, pk=pk)
        if "make_live" in request.POST:
            lifecycle.make_live(recommender)
            self.log_change(request, recommender, "Made live.")
            self.message_user(request, _("%s is now live.") % recommender)
        elif "roll_back" in request.POST:
            try:
                lifecycle.roll_back(recommender, int(request.POST["roll_back"]))
                self.log_change(request, recommender, "Rolled back.")
                self.message_user(request, _("Rolled back. Rebuild now to resume the schedule."))
            except ValidationError as error:
                self.message_user(request, error.messages[0], messages.ERROR)
            except ValueError, Snapshot.DoesNotExist:
                raise Http404 from None
        else:
            self.rebuild_now(request, Recommender.objects.filter(pk=pk))
        return redirect("admin:suggestions_recommender_change", pk)


@admin.register(Snapshot)
class SnapshotAdmin(ReadOnlyMixin, admin.ModelAdmin[Snapshot]):
    list_display = [
        "__str__",
        "recommender",
        "state",
        "get_age",
        "posts",
        "get_file_size",
        "get_build_time",
        "get_holdout_score",
    ]
    list_select_related = ["recommender__collection"]
    list_filter = ["state", "recommender__collection"]
    exclude = ["file"]

    @admin.display(description=_("built"), ordering="started_at")
    def get_age(self, snapshot: Snapshot) -> str:
        return naturaltime(snapshot.started_at)

    @admin.display(description=_("size"), ordering="size")
    def get_file_size(self, snapshot: Snapshot) -> str:
        return filesizeformat(snapshot.size)

    @admin.display(description=_("build time"), ordering="build_seconds")
    def get_build_time(self, snapshot: Snapshot) -> str:
        return _("%.1f s") % snapshot.build_seconds

    @admin.display(description=_("held-out F"), ordering="score")
    def get_holdout_score(self, snapshot: Snapshot) -> str | None:
        return None if snapshot.score is None else f"{snapshot.score:.3f}"
