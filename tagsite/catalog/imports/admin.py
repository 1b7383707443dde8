"""The admin pages on which an operator uploads, reviews, confirms and removes an import."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from tagsite.catalog.imports import jobs, sources
from tagsite.catalog.imports.forms import OptionsForm, UploadForm
from tagsite.catalog.models import ImportJob
from tagsite.core.admin import NoDeleteMixin

REFRESH_SECONDS = 2

State = ImportJob.State


class ImportJobAdmin(NoDeleteMixin, admin.ModelAdmin[ImportJob]):
    list_display = ["file_name", "collection", "state", "created_at"]
    list_select_related = ["collection"]
    list_filter = ["collection"]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # The stock view runs in a transaction, in which a file cannot be stored safely.
        if not self.has_add_permission(request):
            raise PermissionDenied
        if request.method != "POST":
            form = UploadForm(initial=self.get_changeform_initial_data(request))
        elif (form := UploadForm(request.POST, request.FILES)).is_valid():
            file = form.cleaned_data["file"]
            job = jobs.create_job(form.cleaned_data["collection"], file.name, file)
            self.log_addition(request, job, "Uploaded.")
            return redirect("admin:catalog_importjob_change", job.pk)
        return self._render(request, "upload", title=_("Import tags"), form=form)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        is_post = request.method == "POST"
        is_editor = self.has_change_permission(request)
        if not (is_editor if is_post else self.has_view_permission(request)):
            raise PermissionDenied
        if not (job := self.get_object(request, object_id)):
            raise Http404
        form = OptionsForm(job, request.POST if is_post else None)
        if is_post and (redirect_response := self._handle_form(request, job, form)):
            return redirect_response
        response = self._render(
            request,
            "detail",
            title=_("Import of %s") % job,
            job=job,
            form=form,
            is_editor=is_editor,
            audience=sources.describe_audience(job.collection, job.preview.get("private_count", 0)),
            is_update=job.collection.sources.filter(name=job.preview.get("source_name")).exists(),
        )
        if job.state in ImportJob.ACTIVE_STATES:
            response["Refresh"] = REFRESH_SECONDS
        return response

    def _handle_form(
        self, request: HttpRequest, job: ImportJob, form: OptionsForm
    ) -> HttpResponse | None:
        """Return a redirect, or None if `form` has errors to show."""
        try:
            version = int(request.POST["version"])
        except KeyError, ValueError:
            raise BadRequest("The form's version is missing or not an integer.") from None
        if "discard" in request.POST and jobs.discard_jobs(ImportJob.objects.filter(pk=job.pk)):
            self.message_user(request, _("The file was discarded."))
            return redirect("admin:catalog_importjob_changelist")
        fields = {}
        if "remove" in request.POST:
            state = State.REMOVING
        elif not form.is_valid() and job.state == State.REVIEW:
            return None
        elif "confirm" in request.POST and not form.has_changed():
            state = State.IMPORTING
        else:
            # Changed options are previewed first, even if the operator pressed Import.
            state = State.READING
            source_name = form.cleaned_data.get("source_name", "")
            fields = {"options": form.get_options(), "source_name": source_name}
        if jobs.request_step(job, version, state, **fields):
            self.log_change(request, job, f"Started {state}.")
        else:
            message = _("This import has changed since that page was loaded. Check it again.")
            self.message_user(request, message, messages.WARNING)
        return redirect("admin:catalog_importjob_change", job.pk)

    def _render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        context |= {"opts": self.opts, **self.admin_site.each_context(request)}
        return TemplateResponse(request, f"admin/catalog/importjob/{template}.html", context)
