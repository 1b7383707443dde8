"""Changes to resources that also update the research log. None depends on a recommender."""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tagsite.catalog import services
from tagsite.catalog.models import DiscardedUpload, Resource, Tagger
from tagsite.research.event_log import writer

logger = logging.getLogger(__name__)


def log_outcome(
    tagging: writer.TaggingContext,
    tags: Sequence[str],
    origins: Mapping[str, str],
    previous_tags: Sequence[str] | None,
) -> None:
    try:
        writer.record_outcome(tagging, tags, origins, previous_tags=previous_tags)
    except PermissionDenied:
        logger.warning(
            "A save named tagging %s, which belongs to another user or resource", tagging.tagging_id
        )


@transaction.atomic
def delete_resource(resource: Resource) -> None:
    writer.mark_abandoned(resource)
    services.delete_resource(resource)


def discard_upload(owner: Tagger, upload_id: str) -> None:
    """Delete the draft of `upload_id`, now or when it is created. A saved resource stays.

    This commits the marker and then looks for the draft. An upload commits the draft and then calls
    `reject_if_discarded`, so one of the two sees the other's row. Call neither in a transaction.
    """
    DiscardedUpload.objects.get_or_create(owner=owner, upload_id=upload_id)
    _delete_drafts(owner.resources.filter(source=None, external_id=upload_id))


def reject_if_discarded(draft: Resource) -> None:
    if DiscardedUpload.objects.filter(owner=draft.owner_id, upload_id=draft.external_id).exists():
        _delete_drafts(Resource.objects.filter(pk=draft.pk))
        message = _("This upload was discarded.")
        raise ValidationError({"upload_id": ValidationError(message, code="discarded")})


def expire_drafts() -> None:
    cutoff = timezone.now() - timedelta(days=settings.DRAFT_DAYS)
    _delete_drafts(Resource.objects.filter(changed_at__lt=cutoff))
    DiscardedUpload.objects.filter(created_at__lt=cutoff).delete()


def _delete_drafts(resources: QuerySet[Resource]) -> None:
    drafts = resources.filter(is_draft=True)
    for draft_id in drafts.values_list("pk", flat=True):
        with transaction.atomic():
            # Locked and filtered again, because its owner may be saving it concurrently.
            if draft := drafts.select_for_update().filter(pk=draft_id).first():
                delete_resource(draft)
