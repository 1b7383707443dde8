"""Asking the workers for something, without ever making the asker wait for the broker."""

import logging
from threading import Thread
from typing import Any

logger = logging.getLogger(__name__)


def rebuild_collection(*, collection_id: int, **_: Any) -> None:
    """If the message is lost, beat's next check finds the same work."""
    send_task("tagsite.suggestions.tasks.rebuild_collection", collection_id)


def send_task(name: str, *arguments: object) -> None:
    Thread(target=_send, args=(name, arguments), daemon=True).start()


def _send(name: str, arguments: tuple[object, ...]) -> None:
    # Celery is slow to import, and most processes never send a task.
    from tagsite.celery import app

    try:
        app.send_task(name, arguments, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Could not queue %s: %s", name, error)
