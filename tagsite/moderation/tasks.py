from tagsite.celery import app
from tagsite.moderation.queues import jobs


@app.task
def refresh_reviews(names: list[str] | None = None) -> None:
    """One task a job and collection, so that one's failure does not stop the rest."""
    for name, collection_id in jobs.list_due_jobs(names or list(jobs.JOBS)):
        run_job.delay(name, collection_id)


@app.task
def run_job(name: str, collection_id: int) -> None:
    jobs.run_job(name, collection_id)
