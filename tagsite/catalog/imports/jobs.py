"""Imports that are started in admin and run by a worker.

    reading <-> review -> importing -> imported -> removing -> removed

A failed step returns to the state in which it can be requested again, with an `error`.
"""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from uuid import uuid4

import numpy as np
from django.conf import settings
from django.db import connections, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from recommender import ReadError
from recommender.reading import ReadOptions, ReadResult, read_reported_file
from recommender.reading.report import ReadReport
from tagsite.catalog import stored_files
from tagsite.catalog.imports import sources
from tagsite.catalog.imports.descriptions import clean_description
from tagsite.catalog.models import Collection, ImportJob
from tagsite.core import locks, tasks

MAX_ATTEMPTS = 2
MAX_LISTED_COLUMNS = 500
SAMPLE_SIZE = 5
PROGRESS_INTERVAL_SECONDS = 1
REVIEW_TIMEOUT = timedelta(days=7)

State = ImportJob.State
logger = logging.getLogger(__name__)


def create_job(collection: Collection, file_name: str, content: IO[bytes]) -> ImportJob:
    name = f"imports/{uuid4().hex}"
    with stored_files.store_files({name: content}):
        job = ImportJob.objects.create(collection=collection, file=name, file_name=file_name)
        _queue_job(job.pk)
    return job


def request_step(job: ImportJob, version: int, state: State, **fields: Any) -> bool:
    """Move `job` to an active `state`. Return False if it has changed since `version`."""
    jobs = ImportJob.objects.filter(
        pk=job.pk,
        version=version,
        state=State.IMPORTED if state == State.REMOVING else State.REVIEW,
    )
    if state == State.IMPORTING:
        jobs = jobs.filter(preview__has_key="samples")
    fields |= {"state": state, "progress": 0, "attempt_count": 0, "error": ""}
    if is_updated := bool(jobs.update(version=F("version") + 1, **fields)):
        _queue_job(job.pk)
    return is_updated


@transaction.atomic
def discard_jobs(jobs: QuerySet[ImportJob]) -> int:
    """Delete those of `jobs` that are in review, with their files, and return their number."""
    locked_jobs = jobs.filter(state=State.REVIEW).select_for_update()
    stored_files.delete_files(stored_files.get_file_names(locked_jobs))
    return locked_jobs.delete()[0]


def check_jobs() -> None:
    """Queue the active jobs again, in case a message or a worker was lost, and expire old ones."""
    for job in ImportJob.objects.filter(state__in=ImportJob.ACTIVE_STATES).only("pk"):
        _queue_job(job.pk)
    discard_jobs(ImportJob.objects.filter(created_at__lt=timezone.now() - REVIEW_TIMEOUT))


def run_job(job_id: int) -> None:
    """Run the step that the job's state names. Repeating an interrupted step is safe."""
    with locks.advisory_lock("tagsite import job", job_id, wait=False) as is_acquired:
        jobs = ImportJob.objects.filter(pk=job_id, state__in=ImportJob.ACTIVE_STATES)
        if not is_acquired or not (job := jobs.first()):
            return
        jobs.update(attempt_count=F("attempt_count") + 1)
        failure_state = State.IMPORTED if job.state == State.REMOVING else State.REVIEW
        if job.attempt_count >= MAX_ATTEMPTS:
            error = "The worker stopped twice during this step. It may have run out of memory."
            jobs.update(state=failure_state, error=error)
            return
        try:
            _STEPS[job.state](job)
        except ReadError as error:
            jobs.update(state=failure_state, error=str(error), preview=job.preview)
        except Exception:
            logger.exception("Import job %s failed in the state %s.", job_id, job.state)
            message = "This step failed. The server's log has the cause, and you can try again."
            jobs.update(state=failure_state, error=message)


def _preview_file(job: ImportJob) -> None:
    with _record_progress(job) as progress:
        result = _read_file(job, progress)
    source_name = _resolve_source_name(job, result)
    posts = result.posts
    spellings = dict(zip(posts.tags, result.spellings, strict=True))
    # Private posts are shown to nobody, including admins.
    samples = [posts[index] for index in np.flatnonzero(~posts.private)[:SAMPLE_SIZE].tolist()]
    job.preview |= {
        "summary": [sources.describe_counts(result), *result.summary()],
        "private_count": int(posts.private.sum()),
        "source_name": source_name,
        "samples": [
            {
                "resource": post.resource,
                "title": post.title,
                "description": clean_description(post.description)[:200],
                "tags": [spellings[key] for key in post.tags],
                "user": post.user,
                "time": post.time and time.strftime("%Y-%m-%d %H:%M", time.gmtime(post.time)),
            }
            for post in samples
        ],
    }
    job.state = State.REVIEW
    job.save(update_fields=["state", "preview"])


def _import_file(job: ImportJob) -> None:
    with _record_progress(job) as progress:
        result = _read_file(job, lambda fraction: progress(fraction / 4))
        source_name = _resolve_source_name(job, result)
        lines = sources.save_result(
            job.collection,
            source_name,
            result,
            ReadOptions(**job.options),
            lambda fraction: progress((1 + 3 * fraction) / 4),
        )
    with transaction.atomic():
        stored_files.delete_files([str(job.file.name)])
        ImportJob.objects.filter(pk=job.pk).update(
            state=State.IMPORTED,
            source_name=source_name,
            outcome="\n".join(lines),
            file="",
            preview={},
        )
    tasks.rebuild_collection(collection_id=job.collection_id)


def _remove_import(job: ImportJob) -> None:
    source = sources.get_removable_sources(job.collection).filter(name=job.source_name).first()
    outcome = sources.remove_import(source) if source else "Nothing was left to remove."
    ImportJob.objects.filter(
        collection=job.collection_id,
        source_name=job.source_name,
        state__in=[State.IMPORTED, State.REMOVING],
    ).update(state=State.REMOVED, outcome=outcome)
    tasks.rebuild_collection(collection_id=job.collection_id)


_STEPS: dict[str, Callable[[ImportJob], None]] = {
    State.READING: _preview_file,
    State.IMPORTING: _import_file,
    State.REMOVING: _remove_import,
}


def _read_file(job: ImportJob, progress: Callable[[float], None]) -> ReadResult:
    """Read the stored file. Even after a ReadError, `job.preview` has the columns found."""
    # Some formats also read sibling files, so the copy has a directory of its own.
    with TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as directory:
        report = ReadReport(Path(directory, "upload"), job.file_name)
        with job.file.open("rb") as stored_file, report.path.open("wb") as copy:
            shutil.copyfileobj(stored_file, copy)
        try:
            return read_reported_file(report, ReadOptions(**job.options), progress)
        finally:
            names = [name for name in report.column_names if name and name.isprintable()]
            job.preview = {
                "columns": names[:MAX_LISTED_COLUMNS] or job.preview.get("columns", []),
                "mapping": {role: name for role, name in report.mapping if name.isprintable()},
            }


def _resolve_source_name(job: ImportJob, result: ReadResult) -> str:
    name = job.source_name or sources.find_source_name(job.collection, job.file_name, result.sha256)
    if not name:
        raise ReadError(
            f"A different file named {job.file_name!r} was imported before. To update that import, "
            "enter its name as the source name. To keep the two apart, enter another name."
        )
    return name


@contextmanager
def _record_progress(job: ImportJob) -> Iterator[Callable[[float], None]]:
    """Write from another thread, whose connection is outside the import's transaction."""
    next_write_time = 0.0

    def record(fraction: float) -> None:
        nonlocal next_write_time
        if time.monotonic() >= next_write_time:
            next_write_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
            executor.submit(ImportJob.objects.filter(pk=job.pk).update, progress=fraction)

    with ThreadPoolExecutor(max_workers=1) as executor:
        try:
            yield record
        finally:
            executor.submit(connections.close_all)


def _queue_job(job_id: int) -> None:
    transaction.on_commit(partial(tasks.send_task, "tagsite.catalog.tasks.run_import_job", job_id))
