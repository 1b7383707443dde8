"""Deriving the clean copy, thumbnails and preview of each upload, in the workers.

The queue is the set of pending `Upload` rows. A message only names an owner, whose uploads one
worker process derives for `TIME_SLICE_SECONDS` before it requeues the message. So a large batch
occupies one process and about one position in the broker's queue, and a lost message loses nothing.
"""

import logging
import tempfile
import time
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from recommender.media.keywords import select_keywords
from tagsite.catalog import media, quotas, stored_files
from tagsite.catalog.media.derivatives import FILE_NAMES, Derivatives, derive_files
from tagsite.catalog.models import Resource, Upload
from tagsite.core import locks, tasks

logger = logging.getLogger(__name__)

DIRECTORY = "derived"
TIME_SLICE_SECONDS = 3
# After an error outside the decoders, such as a storage outage or a killed worker.
RETRY_DELAY = timedelta(minutes=1)
MAX_OWNERS_PER_CATCH_UP = 50

# Sent in the worker with `upload`, once its result is committed, whether ready or failed.
upload_derived = Signal()


def queue_upload(upload: Upload) -> None:
    """Queue a committed `upload`, unless the message for an earlier draft will reach it."""
    owner_id = upload.resource.owner_id
    earlier = _filter_pending().filter(resource__is_draft=True, pk__lt=upload.pk)
    if not earlier.filter(resource__owner=owner_id).exists():
        send = partial(tasks.send_task, "tagsite.catalog.tasks.derive_uploads", owner_id)
        transaction.on_commit(send)


def list_waiting_owners() -> list[int]:
    """Return the ids of the owners with due uploads, those with drafts first."""
    owners = _filter_due().values("resource__owner")
    counted = owners.annotate(
        draft_count=Count("pk", filter=Q(resource__is_draft=True)), first_id=Min("pk")
    )
    ordered = counted.order_by("-draft_count", "first_id")[:MAX_OWNERS_PER_CATCH_UP]
    return [row["resource__owner"] for row in ordered]


def derive_next_uploads(owner_id: int) -> bool:
    """Derive the owner's uploads for one time slice. Return whether the caller must requeue."""
    due = _filter_due().filter(resource__owner=owner_id).order_by("-resource__is_draft", "pk")
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    with locks.advisory_lock("derive uploads", owner_id, wait=False) as is_acquired:
        if not is_acquired:
            return False
        while upload := due.first():
            Upload.objects.filter(pk=upload.pk).update(attempted_at=timezone.now())
            try:
                derive_upload(upload)
            except Exception:
                logger.exception("Could not derive upload %d; it will be retried", upload.pk)
            if time.monotonic() >= deadline:
                break
    # Checked after unlocking, for an upload whose own message found the lock taken.
    return due.exists()


def reset_uploads(uploads: QuerySet[Upload]) -> int:
    """Have the workers derive `uploads` again. Their current files are served meanwhile."""
    return uploads.update(state=Upload.State.PENDING, attempted_at=None)


def derive_upload(upload: Upload) -> None:
    """Derive and store the files of `upload`. Must not be called inside a transaction."""
    spool = settings.FILE_UPLOAD_TEMP_DIR
    with tempfile.TemporaryDirectory(dir=spool) as directory, ExitStack() as stack:
        quotas.check_free_space(Path(directory), upload.size)
        try:
            with upload.file.open("rb") as file:
                inspection = media.inspect(file, upload.name)
                derivatives = derive_files(file, inspection, Path(directory))
        except (media.MediaError, FileNotFoundError) as error:
            inspection = media.Inspection(upload.media_type)
            derivatives = Derivatives(errors=[str(error)])
        token = uuid.uuid4().hex
        names = {field: f"{DIRECTORY}/{token[:2]}/{token}-{field}" for field in derivatives.paths}
        contents: dict[str, IO[Any]] = {
            names[field]: File(stack.enter_context(path.open("rb")))
            for field, path in derivatives.paths.items()
        }
        with stored_files.store_files(contents):
            saved_upload = _save_result(upload.pk, inspection, derivatives, names)
    if saved_upload:
        if saved_upload.error:
            logger.warning("Deriving upload %d failed; see derive_media --failed", upload.pk)
        upload_derived.send_robust(Upload, upload=saved_upload)


def to_wall_clock(time: datetime | None) -> datetime | None:
    """Return the value for `Upload.taken_at`."""
    return time and time.replace(tzinfo=UTC)


def _save_result(
    upload_id: int, inspection: media.Inspection, derivatives: Derivatives, names: dict[str, str]
) -> Upload | None:
    # A deletion reads the file names under the resource's lock.
    if not Resource.objects.select_for_update(no_key=True).filter(pk=upload_id).exists():
        stored_files.delete_files(names.values())
        return None
    upload = Upload.objects.get(pk=upload_id)
    # After a failure, a file from an earlier derivation is better than none.
    replaced_fields = list(names if derivatives.errors else FILE_NAMES)
    old_files = [getattr(upload, field) for field in replaced_fields]
    stored_files.delete_files([file.name for file in old_files if file])
    for field in replaced_fields:
        setattr(upload, field, names.get(field, ""))
    if copy_path := derivatives.paths.get("clean_copy"):
        upload.copy_media_type = derivatives.copy_media_type
        upload.copy_size = copy_path.stat().st_size
    upload.is_cleanable = bool(upload.clean_copy)
    upload.width, upload.height = derivatives.size or (upload.width, upload.height)
    upload.duration = derivatives.duration or upload.duration
    upload.waveform = derivatives.waveform or upload.waveform
    # An upload stored by an earlier version has neither field, and may have coordinates.
    upload.caption = upload.caption or inspection.description
    upload.taken_at = upload.taken_at or to_wall_clock(inspection.metadata.taken_at)
    upload.keywords = select_keywords(upload.keywords)
    upload.error = "\n".join(derivatives.errors)
    upload.state = Upload.State.FAILED if upload.error else Upload.State.READY
    upload.save()
    return upload


def _filter_pending() -> QuerySet[Upload]:
    return Upload.objects.filter(state=Upload.State.PENDING)


def _filter_due() -> QuerySet[Upload]:
    cutoff = timezone.now() - RETRY_DELAY
    return _filter_pending().filter(Q(attempted_at=None) | Q(attempted_at__lt=cutoff))
