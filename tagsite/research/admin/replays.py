from functools import partial
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tagsite.core import tasks
from tagsite.research.admin.base import ResearchAdmin
from tagsite.research.forms import ReplayForm
from tagsite.research.models import Replay


@admin.register(Replay)
class ReplayAdmin(ResearchAdmin):
    list_display = ["__str__", "collection", "experiment", "created_at"]
    list_select_related = ["collection", "experiment"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().get_form(request, obj, *args, **kwargs) if obj else ReplayForm

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [*(["result"] if obj else []), *ReplayForm.Meta.fields]

    @admin.display(description=_("result"))
    def result(self, replay: Replay) -> str:
        placeholder = _("Waiting for a worker. Reload this page in a while.")
        return format_html('<pre class="report">{}</pre>', replay.report or placeholder)

    def save_model(self, request: HttpRequest, obj: Replay, form: Any, change: bool) -> None:
        obj.save()
        transaction.on_commit(partial(tasks.send_task, "tagsite.research.tasks.run_replays"))

    def response_post_save_add(self, request: HttpRequest, obj: Replay) -> HttpResponseRedirect:
        return redirect("admin:research_replay_change", obj.pk)
