"""Joining an uploaded XMP sidecar to the drafts that it describes, whichever arrives first."""

from django.db import transaction

from recommender.media.detection import XMP_TYPE
from recommender.media.keywords import select_keywords
from recommender.media.sidecars import is_sidecar_name
from tagsite.catalog import services
from tagsite.catalog.models import Resource, Upload


def join_sidecars(draft: Resource) -> Resource:
    """Join the committed `draft` with its counterparts, and return the resource that holds it.

    Every upload commits before it calls this, so the later of a pair always sees the other.
    """
    drafts = Upload.objects.filter(resource__owner=draft.owner_id, resource__is_draft=True)
    sidecars, files = drafts.filter(media_type=XMP_TYPE), drafts.exclude(kind="other")
    if draft.upload.media_type != XMP_TYPE:
        for sidecar_id, name in sidecars.order_by("pk").values_list("pk", "name"):
            if draft.upload.kind != "other" and is_sidecar_name(name, draft.upload.name):
                _merge_sidecar(sidecar_id, [draft.pk])
        return draft
    # Two cameras may use one name. Of each name, the latest file is the sidecar's.
    ids_by_name = dict(files.order_by("pk").values_list("name", "pk"))
    file_ids = [pk for name, pk in ids_by_name.items() if is_sidecar_name(draft.upload.name, name)]
    if file_ids:
        _merge_sidecar(draft.pk, file_ids)
    survivors = Resource.objects.filter(pk__in=[draft.pk, *file_ids])
    return survivors.filter(pk=draft.pk).first() or survivors.order_by("pk").last() or draft


@transaction.atomic
def _merge_sidecar(sidecar_id: int, file_ids: list[int]) -> None:
    drafts = Resource.objects.filter(pk__in=[sidecar_id, *file_ids], is_draft=True)
    locked_ids = list(drafts.select_for_update().order_by("pk").values_list("pk", flat=True))
    uploads = Upload.objects.select_related("resource__owner").in_bulk(locked_ids)
    sidecar = uploads.pop(sidecar_id, None)
    if not (sidecar and uploads):
        return
    for upload in uploads.values():
        resource = upload.resource
        is_title_unedited = resource.title in (upload.title, upload.name)
        if sidecar.title and is_title_unedited and resource.owner:
            services.save_resource(resource, resource.owner, title=sidecar.title)
        upload.title = sidecar.title or upload.title
        upload.caption = sidecar.caption or upload.caption
        upload.taken_at = sidecar.taken_at or upload.taken_at
        upload.keywords = select_keywords(sidecar.keywords + upload.keywords)
        upload.sidecar_name = sidecar.name
        upload.save()
    services.delete_resource(sidecar.resource)
