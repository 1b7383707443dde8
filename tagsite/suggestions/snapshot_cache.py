"""This host's copies of the snapshots in a bucket, since only a local file can be mapped."""

import fcntl
import logging
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection

from recommender import ModelFileError
from recommender.serialization import map_model_file
from tagsite.core import file_locks
from tagsite.suggestions.models import Snapshot

logger = logging.getLogger(__name__)

BLOCK_BYTES = 2**20
RETRY_SECONDS = 2


def get_path(snapshot: Snapshot) -> Path:
    return Path(settings.SNAPSHOT_COPIES, snapshot.file.name or "")


def download_snapshot(snapshot: Snapshot) -> None:
    """Download it unless another process has. Raise ModelFileError if the original is damaged."""
    path = get_path(snapshot)
    path.parent.mkdir(parents=True, exist_ok=True)
    with file_locks.hold_lock(path.parent / "lock") as lock:
        try:
            if not path.exists():
                remove_obsolete()
                _download(snapshot, path)
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # Closing is not enough if the process has forked.


def _download(snapshot: Snapshot, path: Path) -> None:
    try:
        original = default_storage.open(snapshot.file.name or "")
    except FileNotFoundError:
        raise ModelFileError(f"{snapshot.file.name} is missing from the store.") from None
    partial_path = path.with_suffix(".part")
    try:
        with original, partial_path.open("wb") as copy:
            shutil.copyfileobj(original, copy, BLOCK_BYTES)
        map_model_file(partial_path)  # Verifies the checksum.
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def remove_obsolete() -> None:
    """Delete the whole and partial copies of snapshots that can no longer serve.

    A process that still maps one of them is not affected.
    """
    root = settings.SNAPSHOT_COPIES
    # Listed before the query, so that the copy of a snapshot published meanwhile stays.
    if paths := [*root.rglob("*.model"), *root.rglob("*.part")]:
        ready_paths = set(map(get_path, Snapshot.objects.ready().only("file")))
        for path in paths:
            if path.with_suffix(".model") not in ready_paths:
                path.unlink(missing_ok=True)


class DownloadThread(threading.Thread):
    """Downloads a snapshot in the background."""

    def __init__(self, download: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._download = download
        self._retry_at = 0.0

    @property
    def can_restart(self) -> bool:
        """False for RETRY_SECONDS after a failure, so that not every request tries the storage."""
        return not self.is_alive() and time.monotonic() >= self._retry_at

    def run(self) -> None:
        try:
            self._download()
        except Exception as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            logger.warning("Could not download a snapshot: %s", error)
        finally:
            connection.close()
