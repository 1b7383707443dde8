"""Scheduling the background jobs that compute the review queues."""

from collections.abc import Callable
from datetime import timedelta
from time import perf_counter
from typing import NamedTuple

from django.core.cache import cache
from django.utils import timezone

from tagsite.core import tasks
from tagsite.core.locks import advisory_lock
from tagsite.moderation.models import JobRun
from tagsite.moderation.queues import duplicates, new_tags, proposals, rejections
from tagsite.moderation.visibility import get_moderated_collections

# The minimum interval between runs, as a multiple of the last run's duration.
MIN_INTERVAL_FACTOR = 20
REQUEST_DEBOUNCE_SECONDS = 5


class Job(NamedTuple):
    refresh: Callable[[JobRun], None]
    reads_only_the_catalog: bool


JOBS = {
    "new_tags": Job(new_tags.refresh_queue, True),
    "rejections": Job(rejections.refresh_queue, False),
    "proposals": Job(proposals.refresh_queue, False),
    "duplicates": Job(duplicates.refresh_queue, True),
}


def run_job(name: str, collection_id: int, *, force: bool = False) -> None:
    run_id = JobRun.objects.get_or_create(collection_id=collection_id, job=name)[0].pk
    with advisory_lock("tagsite review", run_id, wait=False) as is_acquired:
        run = JobRun.objects.select_related("collection").get(pk=run_id)
        if is_acquired and (force or _is_due(run)):
            started = perf_counter()
            JOBS[name].refresh(run)
            run.revision, run.finished_at = run.collection.revision, timezone.now()
            run.seconds = perf_counter() - started
            run.save()


def request_jobs(*names: str) -> None:
    """Queue a task that runs the due jobs among `names`."""
    requested_names = [
        name for name in names if cache.add(f"review:{name}", True, REQUEST_DEBOUNCE_SECONDS)
    ]
    if requested_names:
        tasks.send_task("tagsite.moderation.tasks.refresh_reviews", requested_names)


def list_due_jobs(names: list[str]) -> list[tuple[str, int]]:
    """Return the (job name, collection id) pairs that are due."""
    runs = {
        (run.job, run.collection_id): run for run in JobRun.objects.select_related("collection")
    }
    collection_ids = list(get_moderated_collections().values_list("pk", flat=True))
    job_keys = [(name, collection_id) for name in names for collection_id in collection_ids]
    return [job_key for job_key in job_keys if job_key not in runs or _is_due(runs[job_key])]


def _is_due(run: JobRun) -> bool:
    if run.finished_at is None:
        return True
    if JOBS[run.job].reads_only_the_catalog and run.revision == run.collection.revision:
        return False
    return timezone.now() - run.finished_at >= timedelta(seconds=MIN_INTERVAL_FACTOR * run.seconds)
