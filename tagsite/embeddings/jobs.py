"""Having a worker embed a phrase or a file while a web request waits.

The input and the result pass through an `EmbeddingJob` row, so no user data enters the broker.
"""

import logging
import time
import uuid
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from recommender import encoders
from recommender.embedding import Embedding
from recommender.errors import DecodeError, EncoderError
from tagsite.catalog import stored_files
from tagsite.core import tasks
from tagsite.embeddings import preparation
from tagsite.embeddings.models import EmbeddingJob, EncoderStatus, decode_vector, encode_vector

logger = logging.getLogger(__name__)

DIRECTORY = "transient"
PHRASE_TIMEOUT_SECONDS = 5
FILE_TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.05
# Each waiting request holds a database connection.
MAX_WAITING_JOBS = 12
# An older job's web process was killed while it waited.
MAX_JOB_AGE = timedelta(seconds=2 * FILE_TIMEOUT_SECONDS)


class EncoderUnavailableError(Exception):
    """No worker could run the encoder in time. The message can be shown to users."""


@lru_cache(maxsize=256)
def embed_phrase(phrase: str) -> Embedding:
    """Return the embedding of a search phrase, in the space of images."""
    _check_available([encoders.IMAGE_ENCODER.id])
    return _wait_for_result(EmbeddingJob.objects.create(phrase=phrase), PHRASE_TIMEOUT_SECONDS)


def embed_file(file: IO[Any]) -> Embedding:
    """Return the embedding of `file`, and keep neither. Raise DecodeError if it is not media."""
    _check_available(encoders.ENCODERS)
    file_name = f"{DIRECTORY}/{uuid.uuid4().hex}"
    with stored_files.store_files({file_name: file}):
        job = EmbeddingJob.objects.create(file_name=file_name)
    return _wait_for_result(job, FILE_TIMEOUT_SECONDS)


def run_job(job_id: str) -> None:
    """Run in a worker. A job whose request has timed out no longer exists."""
    jobs = EmbeddingJob.objects.filter(pk=job_id)
    if (job := jobs.first()) is None:
        return
    try:
        embedding = _compute_embedding(job)
    except DecodeError as error:
        jobs.update(is_finished=True, decode_error=str(error))
    except Exception as error:
        logger.warning("Embedding job %s failed: %s", job_id, error)
        jobs.update(is_finished=True)
    else:
        vector = encode_vector(embedding)
        jobs.update(is_finished=True, encoder_id=embedding.encoder_id, vector=vector)


def delete_abandoned_jobs() -> None:
    _delete_jobs(EmbeddingJob.objects.filter(created_at__lt=timezone.now() - MAX_JOB_AGE))


def _compute_embedding(job: EmbeddingJob) -> Embedding:
    # Imported here, because web processes import this module and need no decoder.
    from tagsite.embeddings import encoding

    if job.file_name:
        with default_storage.open(job.file_name) as file:
            return encoding.embed_file(file)
    if not encoders.IMAGE_ENCODER.is_prepared():
        raise EncoderError("The image encoder is not prepared on this host.")
    return encoders.embed_phrase(job.phrase)


def _check_available(encoder_ids: Iterable[str]) -> None:
    statuses = preparation.get_statuses()
    if all(statuses[pk].state != EncoderStatus.State.READY for pk in encoder_ids):
        raise EncoderUnavailableError(_("This site cannot look inside files at the moment."))
    waiting = EmbeddingJob.objects.filter(created_at__gt=timezone.now() - MAX_JOB_AGE)
    if waiting.count() >= MAX_WAITING_JOBS:
        raise _create_busy_error()


def _wait_for_result(job: EmbeddingJob, timeout: float) -> Embedding:
    jobs = EmbeddingJob.objects.filter(pk=job.pk)
    deadline = time.monotonic() + timeout
    try:
        tasks.send_task("tagsite.embeddings.tasks.run_job", str(job.pk))
        while (result := jobs.filter(is_finished=True).first()) is None:
            if time.monotonic() > deadline:
                raise _create_busy_error()
            time.sleep(POLL_INTERVAL_SECONDS)
    finally:
        _delete_jobs(jobs)
    if result.decode_error:
        raise DecodeError(result.decode_error)
    if result.vector is None:
        raise _create_busy_error()
    return decode_vector(result.encoder_id, result.vector)


@transaction.atomic
def _delete_jobs(jobs: QuerySet[EmbeddingJob]) -> None:
    if file_names := list(jobs.exclude(file_name="").values_list("file_name", flat=True)):
        stored_files.delete_files(file_names)
    jobs.delete()


def _create_busy_error() -> EncoderUnavailableError:
    return EncoderUnavailableError(_("The site is too busy to look inside files. Try again."))
