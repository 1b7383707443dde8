from tagsite.catalog import derivation
from tagsite.catalog.imports import jobs
from tagsite.celery import app


@app.task
def derive_uploads(owner_id: int) -> None:
    if derivation.derive_next_uploads(owner_id):
        derive_uploads.delay(owner_id)


@app.task
def queue_pending_uploads() -> None:
    """Catch up after a lost message, a restart or an upgrade."""
    for owner_id in derivation.list_waiting_owners():
        derive_uploads.apply_async((owner_id,), expires=60)


@app.task
def run_import_job(job_id: int) -> None:
    jobs.run_job(job_id)


@app.task
def check_import_jobs() -> None:
    jobs.check_jobs()
