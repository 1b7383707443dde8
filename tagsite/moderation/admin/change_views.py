"""The pages that lead to a change: a button's click, a rule, a file, and their preview."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core import signing
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from recommender.normalization import make_tag_key
from tagsite.catalog.models import Collection, Tag
from tagsite.moderation import changesets, csv_io, history_formatting, tag_statistics
from tagsite.moderation.admin.base import (
    ChangeContextForm,
    apply_and_report,
    get_change_context,
    require_moderator,
)
from tagsite.moderation.change_validation import Change
from tagsite.moderation.changesets import ChangeRejectedError, LineError
from tagsite.moderation.models import Action, ChangeAction
from tagsite.moderation.visibility import get_moderated_collections, get_visible_tags

MAX_LINES_SHOWN = 200
MAX_MERGES_MEASURED = 10
# The previewed changes travel in the confirming form, whose size is limited.
MAX_PAYLOAD_LENGTH = 1_900_000
SALT = "tagsite.moderation"


class CollectionForm(forms.Form):
    collection = forms.ModelChoiceField(
        get_moderated_collections(), label=_("Collection"), empty_label=None
    )


class RuleForm(CollectionForm):
    tag = forms.CharField(label=_("Tag"))
    action = forms.ChoiceField(
        label=_("Action"), choices=[(a.value, a.label) for a in csv_io.ACTIONS]
    )
    other = forms.CharField(label=_("Other tag, or new name"), required=False)


class FileForm(CollectionForm):
    file = forms.FileField(label=_("CSV file"))
    encoding = forms.ChoiceField(
        label=_("Encoding"),
        choices=[
            ("utf-8", _("UTF-8")),
            ("cp1252", _("Western, as from Excel on Windows")),
            ("mac-roman", _("Western, as from an old Mac")),
        ],
        required=False,
    )


def render_page(
    request: HttpRequest, template: str, title: Any, **context: Any
) -> TemplateResponse:
    context = {**admin.site.each_context(request), "title": title, **context}
    return TemplateResponse(request, f"admin/moderation/{template}.html", context)


def get_return_url(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.headers.get("Referer", "")
    is_safe = url_has_allowed_host_and_scheme(url, {request.get_host()})
    return url if is_safe else reverse("admin:index")


@require_POST
def handle_button(request: HttpRequest) -> HttpResponse:
    """Apply a row button's change. A merge is previewed first."""
    require_moderator(request)
    try:
        name, *numbers = request.POST.get("do", "").split()
        action, ids = Action(name), list(map(int, numbers))
    except ValueError:
        raise BadRequest from None
    tags = get_visible_tags().in_bulk(ids)
    if len(ids) not in (1, 2) or len({tag.collection_id for tag in tags.values()}) > 1:
        raise BadRequest
    if len(tags) < len(set(ids)):
        messages.error(request, _("That tag is no longer in public use."))
        return redirect(get_return_url(request))
    names = [tags[tag_id].name for tag_id in ids]
    change, collection_id = Change(action, names[0], "".join(names[1:])), tags[ids[0]].collection_id
    if action == Action.MERGE:
        return show_preview(request, collection_id, [change], back=get_return_url(request))
    apply_and_report(request, collection_id, [change])
    return redirect(get_return_url(request))


def show_rules(request: HttpRequest) -> HttpResponse:
    """Show the forms for one rule and for a CSV file, or preview a submitted one."""
    require_moderator(request)
    is_file = request.method == "POST" and "action" not in request.POST
    rule = RuleForm(request.POST if request.POST and not is_file else None, auto_id="rule-%s")
    upload = FileForm(request.POST, request.FILES) if is_file else FileForm()
    if rule.is_valid():
        data = rule.cleaned_data
        change = Change(Action(data["action"]), data["tag"], data["other"])
        return show_preview(request, data["collection"].pk, [change], back=get_return_url(request))
    if upload.is_valid():
        data = upload.cleaned_data
        try:
            changes, line_errors = csv_io.read_changes(
                data["file"].chunks(), data["encoding"] or "utf-8"
            )
        except ChangeRejectedError as error:
            changes, line_errors = [], error.errors
        return show_preview(request, data["collection"].pk, changes, line_errors, back=request.path)
    collections = get_moderated_collections()
    title = _("Rules and bulk changes")
    return render_page(request, "rules", title, rule=rule, upload=upload, collections=collections)


def export_vocabulary(request: HttpRequest, slug: str) -> StreamingHttpResponse:
    require_moderator(request)
    return StreamingHttpResponse(
        csv_io.export_changes(get_object_or_404(Collection, slug=slug).pk),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{slug}-vocabulary.csv"'},
    )


def show_preview(
    request: HttpRequest,
    collection_id: int,
    changes: Sequence[Change],
    line_errors: Sequence[LineError] = (),
    *,
    back: str,
) -> HttpResponse:
    """A dry run, with a form that applies exactly what it shows."""
    data = get_change_context(request)
    seen = changesets.get_latest_id() if data["seen"] is None else data["seen"]
    errors, context = list(line_errors), {}
    try:
        plan = changesets.plan_changes(collection_id, changes)
    except ChangeRejectedError as error:
        errors += error.errors
    else:
        payload = signing.dumps([collection_id, plan.effective_changes], salt=SALT, compress=True)
        if len(payload) > MAX_PAYLOAD_LENGTH:
            errors.append(LineError(str(_("That is too much to change at once. Split the file."))))
        steps = plan.steps[:MAX_LINES_SHOWN]
        merges = _measure_merges(collection_id, steps) + [None] * len(steps)
        context = {
            "payload": payload,
            "count": len(plan.steps),
            "unchanged": len(changes) - len(plan.steps),
            "rows": list(
                zip(
                    plan.effective_changes,
                    history_formatting.render_actions(steps),
                    merges,
                    strict=False,
                )
            ),
            "form": ChangeContextForm(initial={"reason": data["reason"], "seen": seen}),
        }
    if errors:
        errors.sort(key=lambda line_error: line_error.line or 0)
        context = {"errors": errors[:MAX_LINES_SHOWN], "count": len(errors)}
    title = _("Nothing was changed") if errors else _("Preview")
    return render_page(request, "preview", title, back=back, **context)


def _measure_merges(
    collection_id: int, steps: Sequence[ChangeAction]
) -> list[dict[str, Any] | None]:
    """Return the affected counts and aliases for each of the first merges and renames."""
    tags = get_visible_tags().filter(collection=collection_id)
    measurements: list[dict[str, Any] | None] = []
    for step in steps[:MAX_MERGES_MEASURED]:
        tag = tags.filter(pk=step.tag_id).first()
        if tag is None or step.action not in (Action.MERGE, Action.RENAME):
            measurements.append(None)
            continue
        target = tags.filter(pk=step.other_id or 0).first() if step.action == Action.MERGE else None
        overlap = (
            tag_statistics.estimate_overlap(tag, target)
            if target
            else tag_statistics.Overlap(0, is_exact=True)
        )
        becomes = (target or Tag(state=Tag.State.ALLOWED)) if step.action == Action.MERGE else tag
        measurements.append(
            {
                "tag": tag,
                "both": overlap,
                "total": tag.uses + (target.uses if target else 0) - overlap.resources,
                "aliases": tag.aliases.exclude(key=make_tag_key(step.other_name)).order_by("key"),
                "new_state": becomes.get_state_display() if becomes.state != tag.state else "",
            }
        )
    return measurements


@require_POST
def confirm_changes(request: HttpRequest) -> HttpResponse:
    require_moderator(request)
    try:
        collection_id, rows = signing.loads(request.POST.get("payload", ""), salt=SALT)
    except signing.BadSignature:
        raise BadRequest from None
    apply_and_report(
        request, collection_id, [Change(Action(action), *rest) for action, *rest in rows]
    )
    return redirect(get_return_url(request))
