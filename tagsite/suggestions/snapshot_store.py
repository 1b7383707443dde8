"""Storing snapshot files, and memory-mapping them into this process."""

import logging
import tempfile
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

import recommender
from recommender import Model, ModelFileError, serialization
from tagsite.catalog import stored_files
from tagsite.suggestions import snapshot_cache
from tagsite.suggestions.models import Recommender, Snapshot

logger = logging.getLogger(__name__)

# How long a request waits for a download if an earlier snapshot can serve, and if none can.
INITIAL_WAIT_SECONDS = 0.1
DOWNLOAD_TIMEOUT_SECONDS = 10
_REFITTED_METHODS = {method for method, _version in serialization.MIGRATIONS}

# By recommender: the file's path and mtime, and its model. Replacing an entry unmaps the old file.
_mapped_models: dict[int, tuple[tuple[Path, int], Model]] = {}
_mapping_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
_downloads: dict[int, snapshot_cache.DownloadThread] = {}
_downloads_lock = threading.Lock()
# By recommender: the ids of the candidates when this process last removed obsolete copies.
_last_candidate_ids: dict[int, list[int]] = {}


class OutdatedFormatError(Exception):
    """Loading the file would refit its model, which is a rebuild's job and never a request's."""


def get_directory(recommender_id: int) -> str:
    return f"snapshots/{recommender_id}"


def save_model(snapshot: Snapshot, model: Model) -> None:
    """Write the model's file, then save the snapshot's row, which publishes it."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model")
        model.save(path)
        name = f"{get_directory(snapshot.recommender_id)}/{uuid.uuid4().hex}.model"
        with path.open("rb") as file, stored_files.store_files({name: File(file)}):
            snapshot.file, snapshot.size = name, path.stat().st_size
            snapshot.finish(Snapshot.State.READY)


def retire_snapshots(recommender: Recommender, *, keep: int, min_revision: int = 0) -> None:
    """Keep the newest `keep` snapshots from `min_revision` on, and delete all other files.

    That includes partly written ones, so no rebuild of `recommender` may run meanwhile.
    """
    ready = recommender.snapshots.ready()
    retained_ids = list(
        ready.filter(revision__gte=min_revision).values_list("pk", flat=True)[:keep]
    )
    with transaction.atomic():
        ready.exclude(pk__in=retained_ids).update(state=Snapshot.State.RETIRED)
        obsolete = recommender.snapshots.exclude(state=Snapshot.State.READY).exclude(file="")
        stored_files.delete_files(stored_files.get_file_names(obsolete))
        obsolete.update(file="")
    stored_files.sweep_directory(get_directory(recommender.pk))
    snapshot_cache.remove_obsolete()


def filter_cached_snapshots(candidates: Sequence[Snapshot]) -> Iterable[Snapshot]:
    """Return the `candidates` that are cached. Start downloading the first if it is not."""
    if not settings.STORAGE_URL:
        return candidates
    if not candidates:
        snapshot_cache.remove_obsolete()
        return candidates
    preferred = candidates[0]
    candidate_ids = [candidate.pk for candidate in candidates]
    if _last_candidate_ids.get(preferred.recommender_id) != candidate_ids:
        # Another host may have retired a snapshot without building one for this host to download.
        _last_candidate_ids[preferred.recommender_id] = candidate_ids
        snapshot_cache.remove_obsolete()
    if not _is_cached(preferred):
        timeout = 0.0
        with _downloads_lock:
            download = _downloads.get(preferred.recommender_id)
            if download is None or download.can_restart:
                download = _downloads[preferred.recommender_id] = snapshot_cache.DownloadThread(
                    partial(load_model, preferred)
                )
                download.start()
                timeout = INITIAL_WAIT_SECONDS
        has_earlier = any(
            _is_cached(other)
            for other in candidates
            if other.recommender_id == preferred.recommender_id
        )
        download.join(timeout if has_earlier else DOWNLOAD_TIMEOUT_SECONDS)
    return filter(_is_cached, candidates)


def load_model(snapshot: Snapshot) -> Model | None:
    """Return the snapshot's model, or None if it must be rebuilt, which its state then records.

    Raise OSError if the storage is unreachable.
    """
    try:
        if settings.STORAGE_URL:
            return _map_copy(snapshot)
        return _map_file(snapshot, Path(default_storage.path(snapshot.file.name or "")))
    except OutdatedFormatError:
        _update_if_ready(snapshot, state=Snapshot.State.RETIRED)
    except ModelFileError as error:
        if _update_if_ready(snapshot, state=Snapshot.State.DAMAGED, error=str(error)):
            logger.error("Snapshot %s cannot serve: %s", snapshot.pk, error)
    return None


def _update_if_ready(snapshot: Snapshot, **fields: str) -> bool:
    return bool(Snapshot.objects.ready().filter(pk=snapshot.pk).update(**fields))


def _map_file(snapshot: Snapshot, path: Path) -> Model:
    try:
        stat = path.stat()
        if stat.st_size != snapshot.size:
            raise ModelFileError(f"{path} is damaged: its size has changed.")
        # A write to the file changes the mapped model, so a new mtime means a new checksum test.
        version = path, stat.st_mtime_ns
        with _mapping_locks[snapshot.recommender_id]:
            mapped = _mapped_models.get(snapshot.recommender_id)
            if mapped is None or mapped[0] != version:
                if serialization.is_outdated(path) and snapshot.method in _REFITTED_METHODS:
                    raise OutdatedFormatError
                mapped = _mapped_models[snapshot.recommender_id] = version, recommender.load(path)
    except FileNotFoundError:
        raise ModelFileError(f"{path} is missing.") from None
    return mapped[1]


def _map_copy(snapshot: Snapshot) -> Model:
    """Download a missing or damaged copy again. It never marks the snapshot as damaged."""
    path = snapshot_cache.get_path(snapshot)
    if path.exists():
        try:
            return _map_file(snapshot, path)
        except ModelFileError:
            _mapped_models.pop(snapshot.recommender_id, None)
            path.unlink(missing_ok=True)
    snapshot_cache.download_snapshot(snapshot)
    try:
        return _map_file(snapshot, path)
    except ModelFileError as error:  # For example, another process has just removed it.
        raise OSError(str(error)) from error


def _is_cached(snapshot: Snapshot) -> bool:
    return snapshot_cache.get_path(snapshot).exists()
