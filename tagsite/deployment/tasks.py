from django.core.management import call_command

from tagsite.api import throttling
from tagsite.celery import app


@app.task
def clear_sessions() -> None:
    call_command("clearsessions")
    throttling.delete_expired_counters()
