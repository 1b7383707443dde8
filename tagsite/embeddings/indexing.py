"""Embedding stored uploads, in the workers. The queue is the set of uploads without a vector."""

import hashlib
import logging
import time
from datetime import timedelta
from typing import IO

from django.db import IntegrityError
from django.db.models import Q, QuerySet
from django.utils import timezone

from recommender.errors import DecodeError
from tagsite.catalog import revisions
from tagsite.catalog.models import Resource, Upload
from tagsite.core import locks
from tagsite.embeddings import encoding, queries
from tagsite.embeddings.models import UploadEmbedding, encode_vector

logger = logging.getLogger(__name__)

TIME_SLICE_SECONDS = 2
BATCH_SIZE = 50
# Longer than the decoding timeout, so that an attempt in progress is not repeated.
RETRY_DELAY = timedelta(minutes=2)


def embed_if_due(upload_id: int) -> None:
    if upload := _filter_due().select_related("resource").filter(pk=upload_id).first():
        _embed_upload(upload)


def embed_next_uploads() -> bool:
    """Embed waiting uploads for one time slice, drafts first. Return whether any may remain."""
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    # An upload that has yet to be derived is embedded by the task that derives it.
    due = _filter_due().exclude(state=Upload.State.PENDING).order_by("-resource__is_draft", "-pk")
    with locks.advisory_lock("embed uploads", wait=False) as is_acquired:
        upload_ids = list(due.values_list("pk", flat=True)[:BATCH_SIZE]) if is_acquired else []
        for upload_id in upload_ids:
            embed_if_due(upload_id)
            if time.monotonic() >= deadline:
                break
    return bool(upload_ids)


def _filter_due() -> QuerySet[Upload]:
    kinds = [kind for kind, encoder in queries.ENCODERS_BY_KIND.items() if encoder.is_prepared()]
    is_recent = queries.HAS_ATTEMPT & Q(embedding__attempted_at__gt=timezone.now() - RETRY_DELAY)
    return Upload.objects.filter(queries.IS_PENDING, ~is_recent, kind__in=kinds)


def _embed_upload(upload: Upload) -> None:
    # The attempt is counted first, in case the file kills the worker.
    attempts = UploadEmbedding.objects.filter(pk=upload.pk)
    encoder_id = queries.ENCODERS_BY_KIND[upload.kind].id
    attempt_count = 1 + sum(
        attempts.filter(encoder_id=encoder_id).values_list("attempt_count", flat=True)
    )
    try:
        UploadEmbedding(
            upload=upload,
            encoder_id=encoder_id,
            attempt_count=attempt_count,
            attempted_at=timezone.now(),
        ).save()
    except IntegrityError:  # The upload has been deleted, or another worker has just started on it.
        return
    try:
        with upload.file.open("rb") as file:
            attempts.update(**_compute_fields(upload, file))
    except DecodeError as error:
        attempts.update(error=str(error), attempt_count=queries.MAX_ATTEMPTS)
    except ConnectionError as error:  # A storage outage is not the file's fault.
        attempts.update(error=str(error), attempt_count=attempt_count - 1)
    except Exception as error:
        logger.warning("Could not embed upload %d: %s", upload.pk, error)
        attempts.update(error=f"{type(error).__name__}: {error}")
    else:
        if Resource.objects.filter(pk=upload.pk, is_public=True).exists():
            revisions.advance_revision(upload.resource.collection_id)


def _compute_fields(upload: Upload, file: IO[bytes]) -> dict[str, object]:
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    # Only the same owner's, or the speed of the result would reveal another user's private file.
    duplicate = Upload.objects.filter(
        queries.IS_READY, embedding__sha256=sha256, resource__owner=upload.resource.owner_id
    )
    if row := duplicate.values_list("embedding__encoder_id", "embedding__vector").first():
        encoder_id, vector = row
    else:
        embedding = encoding.embed_file(file)
        encoder_id, vector = embedding.encoder_id, encode_vector(embedding)
    return {"encoder_id": encoder_id, "vector": vector, "sha256": sha256}
