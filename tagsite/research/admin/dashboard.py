from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext as _

from tagsite.core.admin import ReadOnlyMixin
from tagsite.research import experiments, rollups
from tagsite.research.admin.base import ResearchAdmin
from tagsite.research.forms import GROUPINGS, DashboardForm
from tagsite.research.measures import DEFAULT_METRIC
from tagsite.research.models import DailyRollup, RollupRefresh

REFRESH_TIMEOUT_SECONDS = 10
MAX_ROLLUP_AGE = timedelta(minutes=15)


@admin.register(DailyRollup)
class DashboardAdmin(ReadOnlyMixin, ResearchAdmin):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.changelist_view)
        return [path("", view, name="research_dailyrollup_changelist")]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if request.method == "POST":
            rollups.refresh_rollups(REFRESH_TIMEOUT_SECONDS)
            return redirect(request.get_full_path())
        form = DashboardForm(request.GET)
        context = self._build_context(form) if form.is_valid() else {}
        return self.render_page(request, "dashboard", title=_("Dashboard"), form=form, **context)

    def _build_context(self, form: DashboardForm) -> dict[str, Any]:
        # These import SciPy, which would slow the start of every process.
        from tagsite.research.dashboard import presentation
        from tagsite.research.dashboard.report import DashboardReport

        log_filter = form.get_filter()
        experiment = log_filter.experiment
        groupings = {key: title for key, title in GROUPINGS.items() if experiment or key != "arm"}
        grouping = form.cleaned_data["by"]
        if grouping not in groupings:
            grouping = next(iter(groupings))
        report = DashboardReport(log_filter, grouping)
        refresh = RollupRefresh.objects.first()
        context = {
            "report": report,
            "status": experiment and experiments.get_status(experiment),
            "groupings": groupings,
            "refresh": refresh,
            "is_stale": refresh and timezone.now() - refresh.refreshed_at > MAX_ROLLUP_AGE,
        }
        if report.tagging_count:
            primary_name = experiment.primary_measure if experiment else DEFAULT_METRIC
            context |= presentation.build_context(
                report, form.cleaned_data["measure"] or primary_name
            )
        return context
