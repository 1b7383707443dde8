"""The actions on a selection in My uploads."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from tagsite.catalog import pagination, services
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection, Resource, ResourceQuerySet
from tagsite.web.forms import BulkAction, BulkActionForm
from tagsite.web.galleries import Gallery
from tagsite.web.views.files import stream_archive

MAX_SELECTION_SIZE = 1000


@require_POST
@login_required
def apply_bulk_action(request: HttpRequest) -> HttpResponseBase:
    """The query string is that of the My uploads page, to which this returns."""
    return_url = reverse("mine", query=request.GET)
    form = BulkActionForm(request.POST)
    try:
        if not form.is_valid():
            raise ValidationError(list(form.errors.as_data().values()))
        resources = _get_selection(request, form.cleaned_data)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(return_url)

    action, tags = form.cleaned_data["operation"], form.cleaned_data["bulk_tags"]
    if action in (BulkAction.DELETE, BulkAction.MAKE_PUBLIC) and not form.cleaned_data["confirmed"]:
        context = {"action": action, "resources": resources, "return_url": return_url}
        return render(request, "site/bulk_confirm.html", context)
    match action:
        case BulkAction.DOWNLOAD:
            with_sidecars = form.cleaned_data["sidecars"]
            return stream_archive(resources, request.user.pk, with_sidecars=with_sidecars)
        case BulkAction.DELETE:
            count = resources.count()
            services.delete_resources(resources)
            text = ngettext("%d upload was deleted.", "%d uploads were deleted.", count)
            messages.success(request, text % count)
        case BulkAction.ADD_TAGS:
            _save_resources(request, resources, add_tags=tags)
        case BulkAction.REMOVE_TAGS:
            _save_resources(request, resources, remove_tags=tags)
        case BulkAction.MAKE_PRIVATE | BulkAction.MAKE_PUBLIC:
            _save_resources(request, resources, private=action == BulkAction.MAKE_PRIVATE)
    return redirect(return_url)


def _get_selection(request: HttpRequest, fields: Mapping[str, Any]) -> ResourceQuerySet:
    ids = fields["id"]
    if fields["all_matching"]:
        collection = Collection.objects.get(slug=DEFAULT_COLLECTION)
        gallery = Gallery.from_own(collection, request.user.pk, request.GET)
        ids = pagination.fetch_ids(gallery.querysets, MAX_SELECTION_SIZE + 1)
    if len(ids) > MAX_SELECTION_SIZE:
        message = _("Select at most %d uploads at a time. A search narrows the list.")
        raise ValidationError(message % MAX_SELECTION_SIZE)
    resources = Resource.objects.filter(pk__in=ids, owner__account=request.user.pk, is_draft=False)
    if not resources.exists():
        raise ValidationError(_("Select an upload first."))
    return resources.order_by("-pk")


def _save_resources(request: HttpRequest, resources: ResourceQuerySet, **changes: Any) -> None:
    """Save each resource in its own transaction, and report the counts as messages."""
    saved_count, error_messages = 0, []
    for resource in resources.select_related("owner"):
        try:
            services.save_resource(resource, resource.owner, **changes)  # type: ignore[arg-type]
            saved_count += 1
        except ValidationError as error:
            error_messages.append(" ".join(error.messages))
        except Resource.DoesNotExist:
            continue  # Another request has deleted it.
    if saved_count:
        text = ngettext("%d upload was changed.", "%d uploads were changed.", saved_count)
        messages.success(request, text % saved_count)
    if count := len(error_messages):
        text = ngettext("%d upload was not changed.", "%d uploads were not changed.", count)
        messages.error(request, " ".join([text % count, *dict.fromkeys(error_messages)]))
