from tagsite.api import services
from tagsite.catalog import uploads
from tagsite.celery import app


@app.task
def expire_drafts() -> None:
    """Delete expired drafts, and the files of interrupted uploads."""
    services.expire_drafts()
    uploads.sweep()
