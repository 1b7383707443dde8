"""The Celery application: `celery --app tagsite.celery worker`."""

import os
from datetime import UTC, datetime
from typing import Any

from celery import Celery, beat, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tagsite.settings")

app = Celery("tagsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.beat_init.connect
def make_periodic_tasks_due(sender: beat.Service, **_: Any) -> None:
    """Run every periodic task when beat starts. All are idempotent.

    Beat would first wait a whole interval, which a site that restarts more often never reaches.
    """
    for entry in sender.scheduler.schedule.values():
        entry.last_run_at = datetime.fromtimestamp(0, UTC)
