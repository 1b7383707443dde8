"""Backups, made in this process and restored by the real command into another database."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from zipfile import ZipFile

import psycopg
import pytest
from django.core.files.storage import default_storage
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tagsite.catalog.models import Upload
from tagsite.config.errors import SetupError
from tagsite.core import db
from tagsite.deployment.backups import archive, tables, writer
from tests.support.derivation import derive_pending_uploads
from tests.support.media_samples import create_jpeg

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(tmp_path, command):
    def backup():
        command("backup", tmp_path / "site.zip")
        return tmp_path / "site.zip"

    return backup


@pytest.fixture
def target(new_home):
    """A new home whose DATABASE_URL names an empty database."""
    name = f"restored_{uuid.uuid4().hex}"
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
    address = urlencode({"host": connection.settings_dict["HOST"], "port": 5432})
    new_home.environment["DATABASE_URL"] = url = f"postgres://tagsite@/{name}?{address}"
    new_home.connect = lambda: psycopg.connect(url)
    return new_home


def read_members(path):
    with ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def write_altered_copy(path, manifest=(), members=()):
    contents = read_members(path) | dict(members)
    contents[archive.MANIFEST] = json.dumps(json.loads(contents[archive.MANIFEST]) | dict(manifest))
    copy = path.with_name("altered.zip")
    with ZipFile(copy, "w") as zipped:
        for name, content in contents.items():
            zipped.writestr(name, content)
    return copy


def get_restore_error(answer):
    assert answer.returncode == 1
    (line,) = answer.stderr.splitlines()
    return line


def test_a_restored_site_backs_up_to_the_same_contents(owner, rebuild, backup, target, tmp_path):
    owner.save(
        ["tab\\t", "日本語"], name="a.jpg", content=create_jpeg(gps=True), title='\\. "N" \\N'
    )
    deleted = owner.save(["gone"])
    owner.delete(f"/api/v1/resources/{deleted['id']}/")
    derive_pending_uploads()
    rebuild()
    first, second = backup(), tmp_path / "second.zip"
    assert first.stat().st_mode & 0o777 == 0o600
    restored = target.run_manage("restore", first)
    assert restored.returncode == 0, restored.stderr
    assert target.run_manage("backup", second).returncode == 0

    before, after = read_members(first), read_members(second)
    old, new = (json.loads(members.pop(archive.MANIFEST)) for members in (before, after))
    assert (new["keys"], new["migrations"]) == (old["keys"], old["migrations"])
    assert new["last_ids"]["catalog_resource"] == deleted["id"]
    assert sum(name.startswith("files/") for name in before) == 5
    for members in (before, after):
        del members["tables/suggestions_recommender"]  # It notes the time of its last check.
        del members["tables/deployment_keymark"]  # Written only with DATABASE_URL.
    assert after == before
    references = "SELECT count(*) FROM pg_constraint WHERE contype = 'f'"
    assert target.execute_sql(references) == db.fetch_rows(references)
    assert "not empty" in get_restore_error(target.run_manage("restore", first))


def test_an_older_backup_is_migrated_and_gets_a_model(weather, backup, target):
    default_storage.delete(weather.file.name)
    earlier = [key for key in tables.get_applied_migrations() if key[0] != "embeddings"]
    restored = target.run_manage("restore", write_altered_copy(backup(), {"migrations": earlier}))
    assert restored.returncode == 0, restored.stderr
    assert target.execute_sql("SELECT count(*) FROM embeddings_uploadembedding") == [(0,)]
    assert "thunder" in target.run_manage("suggest", "rain").stdout


def test_a_restore_that_fails_late_leaves_nothing(owner, backup, target):
    owner.save(["rain"])
    path, name = backup(), Upload.objects.get().file.name
    unstorable = {f"{archive.FILES}{name}/inside a file": b""}
    failed = target.run_manage(
        "restore", write_altered_copy(path, {"members": len(read_members(path))}, unstorable)
    )
    assert get_restore_error(failed).startswith("Nothing was restored")
    assert target.execute_sql("SELECT FROM pg_tables WHERE schemaname IN ('public', 'pgmq')") == []
    assert not (target.path / "files" / name).exists()
    keys = json.loads(read_members(path)[archive.MANIFEST])["keys"]
    assert (target.path / "pseudonym-key").read_text() != keys["pseudonym-key"]


def test_other_keys_and_other_files_are_not_overridden(backup, target):
    path = backup()
    assert "differs" in get_restore_error(
        target.run_manage("restore", path, TAGSITE_PSEUDONYM_KEY="other")
    )
    (target.path / "files" / "uploads").mkdir(parents=True)
    (target.path / "files" / "uploads" / "another site's").touch()
    assert "stored files" in get_restore_error(target.run_manage("restore", path))


def test_a_newer_backup_is_refused(backup):
    newer = write_altered_copy(
        backup(), {"format_version": archive.FORMAT_VERSION + 1, "keys": None}
    )
    with pytest.raises(SetupError, match=r"has format 2.*Upgrade"), archive.open_archive(newer):
        pass
    with pytest.raises(SetupError, match=r"newer Tagsite.*catalog\.9999_later"):
        tables.get_tables([("catalog", "9999_later")])


def test_damage_is_refused_unless_it_changes_nothing(owner, backup, tmp_path):
    owner.save(["rain"])
    path, copy = backup(), tmp_path / "damaged.zip"
    whole = path.read_bytes()

    @settings(max_examples=200, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, len(whole) - 1), st.integers(1, 255), st.booleans())
    def check(at, flipped, is_cut):
        rest = b"" if is_cut else whole[at + 1 :]
        copy.write_bytes(whole[:at] + bytes([whole[at] ^ flipped]) + rest)
        try:
            with archive.open_archive(copy):
                outcome = read_members(copy)
        except SetupError as error:
            outcome = str(error)
        assert outcome in (
            read_members(path),
            f"{copy} is damaged, cut short or not a Tagsite backup.",
        )

    check()


def test_uploads_come_and_go_during_a_backup(owner, backup, monkeypatch):
    kept = [owner.save(["rain"])]
    doomed = []
    add_file = writer._add_file

    def change_the_site():
        """Adds an upload; the next time, also deletes that one, just before it is copied."""
        if doomed:
            owner.delete(f"/api/v1/resources/{doomed[0]['id']}/")
            monkeypatch.setattr(writer, "_add_file", add_file)
        doomed.append(owner.save(["wind"]))
        connection.close()

    def add_file_after_change(zipped, name):
        with ThreadPoolExecutor() as another_connection:
            another_connection.submit(change_the_site).result()
        return add_file(zipped, name)

    monkeypatch.setattr(writer, "_add_file", add_file_after_change)
    members = read_members(backup())
    kept.append(doomed[1])
    rows = members["tables/catalog_upload"].decode().splitlines()
    assert len(rows) == len(kept)
    for upload in Upload.objects.all():
        assert any(upload.file.name in row for row in rows)
        assert archive.FILES + upload.file.name in members


def test_a_file_that_the_site_has_lost_is_named(owner, command, tmp_path):
    owner.save(["rain"])
    name = Upload.objects.get().file.name
    default_storage.delete(name)
    assert name in command("backup", tmp_path / "site.zip")[1]


def test_a_backup_replaces_nothing_and_a_failed_one_leaves_nothing(backup, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    path = backup()
    with pytest.raises(SetupError, match="already exists"):
        backup()
    path.unlink()
    monkeypatch.setattr(tables.Table, "copy_out", raise_disk_full)
    with pytest.raises(SetupError, match=r"No backup was made.*No space"):
        backup()
    assert not list(tmp_path.iterdir())


def test_a_backup_omits_snapshots_that_hold_unpublished_posts(owner, rebuild, backup, target):
    owner.save(["rain", "wind"])
    resource = owner.save(["rain", "confidential"])
    snapshot = rebuild()
    owner.change(resource, private=True)
    path = backup()
    assert archive.FILES + snapshot.file.name not in read_members(path)
    restored = target.run_manage("restore", path)
    assert (restored.returncode, restored.stderr) == (0, "")
    states = target.execute_sql("SELECT state, posts FROM suggestions_snapshot ORDER BY id")
    assert states == [("retired", 2), ("ready", 1)]


def test_a_restore_drops_a_file_that_was_deleted_during_the_backup(owner, rebuild, backup, target):
    owner.save(["rain"])
    rebuild()
    path = backup()
    deleted_file = {f"{archive.FILES}uploads/aa/deleted": b"content"}
    path = write_altered_copy(path, {"members": len(read_members(path))}, deleted_file)
    assert target.run_manage("restore", path).returncode == 0
    stored_paths = set((target.path / "files").glob("uploads/*/*"))
    assert stored_paths == {target.path / "files" / Upload.objects.get().file.name}
