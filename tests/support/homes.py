"""A home to throw away, for tests and benchmarks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

INHERITED = ("TAGSITE_", "CELERY_", "DATABASE_URL", "EMAIL_URL")


@contextmanager
def use_temporary_home() -> Iterator[Path]:
    """Point this process and its children away from the user's own data and services.

    Enter it before Django's settings load. Tasks are queued in memory, where nothing runs them.
    A test that needs the encoders turns them on.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="tagsite-") as directory:
        for name in before:
            if name.startswith(INHERITED):
                del os.environ[name]
        os.environ.update(
            TAGSITE_HOME=directory,
            TAGSITE_ENCODERS="off",
            CELERY_BROKER_URL="memory://localhost",
            DJANGO_SETTINGS_MODULE="tagsite.settings",
        )
        try:
            yield Path(directory).resolve()
        finally:
            os.environ.clear()
            os.environ.update(before)
