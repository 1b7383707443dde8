from tagsite.celery import app
from tagsite.embeddings import indexing, jobs, preparation


@app.task
def check_embeddings() -> None:
    """Download the encoders if needed, then start on the uploads that have no embedding."""
    jobs.delete_abandoned_jobs()
    preparation.prepare_encoders()
    embed_uploads.apply_async(expires=60)


@app.task
def embed_uploads() -> None:
    """Requeue after each time slice, so that a backlog never holds up other tasks."""
    if indexing.embed_next_uploads():
        embed_uploads.delay()


@app.task
def run_job(job_id: str) -> None:
    jobs.run_job(job_id)
