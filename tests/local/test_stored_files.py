import os
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from django.utils import timezone

from tagsite.catalog import stored_files
from tagsite.catalog.models import PendingDeletion
from tagsite.core.storage import DurableStorage
from tagsite.web import tasks
from tests.support.derivation import derive_pending_uploads
from tests.support.media_samples import create_jpeg


def set_modified_time(path, hours):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (time.time() - 3600 * hours,) * 2)
    return path


@pytest.fixture
def files(settings, tmp_path):
    backend = {"BACKEND": "tagsite.core.storage.DurableStorage"}
    backend["OPTIONS"] = {"location": tmp_path / "files"}
    settings.STORAGES = settings.STORAGES | {"default": backend}
    return tmp_path / "files"


def list_paths(directory):
    return set(filter(Path.is_file, directory.rglob("*")))


def raise_error(error):
    def fail(*_):
        raise error

    return fail


def test_the_sweep_deletes_only_abandoned_temporary_files(db, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    in_progress = set_modified_time(tmp_path / "a.upload", 0.5)
    set_modified_time(tmp_path / "b.upload", 5)
    set_modified_time(tmp_path / "scratch/model", 5)
    tasks.expire_drafts()
    assert list_paths(tmp_path) == {in_progress}


def test_an_older_database_deletes_no_file_of_a_newer_one(files, weather, owner, rebuild):
    MigrationRecorder.Migration.objects.update(applied=timezone.now() - timedelta(days=10))
    savepoint = transaction.savepoint_create()
    owner.upload("a.jpg", create_jpeg())
    rebuild()
    transaction.savepoint_rollback(savepoint)  # The database is now an older copy.
    paths = {set_modified_time(path, 48) for path in list_paths(files)}
    assert len(paths) == 3
    tasks.expire_drafts()
    rebuild()
    assert paths < list_paths(files)


def test_a_write_that_a_crash_interrupts_is_deleted_after_the_timeout(db, files):
    with pytest.raises(SystemExit), stored_files.store_files({"a/crashed": ContentFile(b"1")}):
        raise SystemExit
    with stored_files.store_files({"a/finished": ContentFile(b"2")}):
        pass
    tasks.expire_drafts()
    assert list_paths(files) == {files / "a/crashed", files / "a/finished"}
    PendingDeletion.objects.update(due_at=F("due_at") - stored_files.WRITE_TIMEOUT)
    tasks.expire_drafts()
    assert list_paths(files) == {files / "a/finished"}
    assert not PendingDeletion.objects.exists()


def test_a_failed_block_deletes_its_files_at_once(db, files):
    contents = {"a": ContentFile(b"1"), "b": ContentFile(b"2")}
    with pytest.raises(KeyError), stored_files.store_files(contents):
        raise KeyError
    assert not list_paths(files)


def test_no_row_is_saved_for_a_write_that_was_swept(db, files, monkeypatch):
    save = DurableStorage.save

    def sweep_and_save(*arguments):
        stored_files.sweep_directory("a")
        return save(*arguments)

    monkeypatch.setattr(DurableStorage, "save", sweep_and_save)
    with pytest.raises(TimeoutError), stored_files.store_files({"a/slow": ContentFile(b"1")}):
        pytest.fail("The block ran.")
    assert not list_paths(files)


@pytest.mark.django_db(transaction=True)
def test_the_sweep_retries_a_deletion_after_an_outage(owner, files, monkeypatch):
    resource = owner.save(["rain"], "a.jpg", create_jpeg())
    derive_pending_uploads()
    with monkeypatch.context() as patch:
        patch.setattr(DurableStorage, "delete", raise_error(ConnectionError()))
        assert owner.delete(f"/api/v1/resources/{resource['id']}/").status_code == 204
    assert len(list_paths(files)) == 4
    tasks.expire_drafts()
    assert not list_paths(files)


def test_a_saved_file_is_flushed_with_its_folders(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    DurableStorage(tmp_path).save("a/b/c", ContentFile(b"sound"))
    assert flushed == [(tmp_path / name).stat().st_ino for name in ("a/b/c", "a/b", "a", "")]
