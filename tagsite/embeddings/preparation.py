"""Downloading the encoders in a worker, and reporting whether they can run."""

import logging
from datetime import timedelta

from django.utils import timezone

from recommender.encoders import ENCODERS, Encoder, config
from tagsite.catalog import revisions
from tagsite.catalog.models import Collection
from tagsite.config import data_directory
from tagsite.core import file_locks
from tagsite.embeddings.models import EncoderStatus

logger = logging.getLogger(__name__)

RETRY_DELAY = timedelta(minutes=10)

State = EncoderStatus.State


def prepare_encoders() -> None:
    """Prepare this host's encoders, unless another of its processes is doing so."""
    with file_locks.open_lock_file(data_directory.ensure_directory() / "encoders.lock") as lock:
        if file_locks.try_lock(lock):
            for encoder in ENCODERS.values():
                _prepare_encoder(encoder)


def get_statuses() -> dict[str, EncoderStatus]:
    """Return each encoder's status. One that no worker has reported yet is unsaved."""
    if not config.are_encoders_enabled():
        return {pk: EncoderStatus(pk, State.DISABLED) for pk in ENCODERS}
    reported = EncoderStatus.objects.in_bulk()
    return {pk: reported.get(pk) or EncoderStatus(pk, State.PREPARING) for pk in ENCODERS}


def get_download_megabytes() -> int:
    """Return the size of the checkpoints that this host has yet to download and convert."""
    if not config.are_encoders_enabled() or config.get_model_directory():
        return 0
    missing = [encoder for encoder in ENCODERS.values() if not encoder.is_prepared()]
    return sum(encoder.checkpoint.megabytes for encoder in missing)


def _prepare_encoder(encoder: Encoder) -> None:
    if not config.are_encoders_enabled():
        _report_status(encoder, State.DISABLED)
        return
    statuses = EncoderStatus.objects.filter(pk=encoder.id)
    try:
        if not encoder.is_prepared():
            failures = statuses.filter(state=State.FAILED)
            if failures.filter(updated_at__gt=timezone.now() - RETRY_DELAY).exists():
                return
            if not failures.exists():  # An offline host's retries keep showing the error.
                _report_status(encoder, State.PREPARING)
            encoder.prepare()
    except Exception as error:
        logger.warning("The %s encoder is unavailable: %s", encoder.modality, error)
        _report_status(encoder, State.FAILED, str(error))
        return
    if not statuses.filter(state=State.READY).exists():
        _report_status(encoder, State.READY)
        # The next rebuild can now embed the collection's tags.
        for collection in Collection.objects.filter(revision__gt=0):
            revisions.advance_revision(collection.pk)


def _report_status(encoder: Encoder, state: str, error: str = "") -> None:
    EncoderStatus(encoder.id, state, error).save()
