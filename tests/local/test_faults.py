"""Faults done to one running site. After each, nothing acknowledged is lost and it still learns."""

import errno
import gzip
import json
import os
import re
import signal
import struct
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.local.faults import (
    limit_resource,
    prevent_database_restart,
    simulate_full_database_disk,
    simulate_full_disk,
)
from tests.local.uploader import LARGE, Traffic, Uploader, create_unique_wav, form
from tests.support.media_samples import create_png

MAX_UPLOAD_MB = 20
NO_ROOM = os.strerror(errno.EFBIG)
SPARE_MEMORY = 80 * 2**20
IMPORT_IN_LITTLE_MEMORY = f"""
import psutil
from django.core.management import CommandError, call_command

process = psutil.Process()
process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + {SPARE_MEMORY}] * 2)
for file in files:
    try:
        call_command("import_tags", file)
    except CommandError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def owner(shared_home):
    shared_home.environment["TAGSITE_MAX_UPLOAD_MB"] = str(MAX_UPLOAD_MB)
    with shared_home.keep_database_running():
        shared_home.use_rank_p()
        owner = Uploader(shared_home)
        shared_home.start_site()
    owner.save("rain")
    return owner


@pytest.fixture
def site(shared_home, owner):
    return shared_home.get_current_run()


def assert_all_is_well(owner):
    """A new tag must come back as a suggestion, by way of beat, the broker and the worker."""
    site = owner.home.runs[-1]
    site.wait_until(lambda: site.request("/health/")[0] == 200)
    owner.assert_nothing_is_lost()
    given, new = uuid.uuid4().hex, uuid.uuid4().hex
    owner.save(given, new)
    site.wait_until(lambda: new in site.suggest(given))


def list_spooled_files(home):
    return list((home.path / "spool").glob("*.upload*"))


def stored(home, directory):
    return {path for path in (home.path / "files" / directory).rglob("*") if path.is_file()}


def send_partial_upload(site, owner, body):
    connection = owner.start_upload(body)
    connection.send(body[: len(body) // 2])
    site.wait_until(lambda: list_spooled_files(owner.home))
    return connection


def test_a_replaced_web_process_would_start_with_the_model(site):
    mapped = [region.path for region in site.find_child("gunicorn").memory_maps()]
    assert any("/snapshots/" in path for path in mapped)
    assert any("/numba/" in path for path in mapped)


def test_the_worker_is_killed_in_the_middle_of_a_rebuild(site, owner, shared_home, wait_for_exit):
    workers = [site.find_child("worker"), *site.find_forks("worker")]
    waiting_builder = """
        SELECT pid FROM pg_locks WHERE locktype = 'advisory'
        INTERSECT SELECT pid FROM pg_locks WHERE NOT granted
    """
    with shared_home.connect() as blocking_file:
        blocking_file.execute("LOCK catalog_assignment")
        shared_home.execute_sql("UPDATE suggestions_recommender SET requested_at = now()")
        site.wait_until(lambda: shared_home.execute_sql(waiting_builder))
        for process in workers:
            process.kill()
        assert wait_for_exit(workers)
    assert_all_is_well(owner)


def test_a_web_process_is_killed_in_the_middle_of_an_upload(site, owner, shared_home):
    content, upload_id = create_unique_wav(LARGE), str(uuid.uuid4())
    connection = send_partial_upload(site, owner, form(content, upload_id=upload_id))
    for process in site.find_forks("gunicorn"):
        process.kill()
    with pytest.raises(ConnectionError):
        connection.getresponse()
    assert owner.upload(content, upload_id=upload_id)[0] == 201
    assert shared_home.execute_sql("SELECT count(*) FROM catalog_upload") == [(len(owner.files),)]
    assert_all_is_well(owner)


def test_the_launcher_gets_sigkill_and_is_started_again(site, owner, shared_home, wait_for_exit):
    server = shared_home.get_database_process()
    children = set(site.find_descendants()) - {server, *server.children()}
    connection = send_partial_upload(site, owner, form(create_unique_wav(LARGE)))
    site.stop(signal.SIGKILL)
    again = shared_home.start_site(port=site.port)
    connection.close()
    assert wait_for_exit(children)
    assert "changepassword admin" in again.output
    assert not list_spooled_files(shared_home)
    assert_all_is_well(owner)


def test_an_upload_that_its_sender_gives_up_leaves_nothing(site, owner, shared_home):
    before = stored(shared_home, "uploads")
    send_partial_upload(site, owner, form(create_unique_wav(LARGE))).close()
    site.wait_until(lambda: not list_spooled_files(shared_home))
    assert stored(shared_home, "uploads") == before


def test_a_second_run_on_the_home_is_refused(site, owner, shared_home):
    content = create_unique_wav(LARGE)
    body = form(content)
    connection = send_partial_upload(site, owner, body)
    second = shared_home.run_manage("up", "--port=0")
    (line,) = second.stderr.splitlines()
    assert second.returncode == 1
    assert re.fullmatch(rf"Tagsite is already running .* http://127.0.0.1:{site.port}/", line)
    connection.send(body[len(body) // 2 :])
    assert owner.finish_upload(connection, content)[0] == 201
    assert_all_is_well(owner)


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, signal.SIGQUIT], ids=["cleanly", "by a crash"]
)
def test_postgresql_restarts(owner, shared_home, wait_for_exit, signal_number):
    server = shared_home.get_database_process()
    with Traffic(owner) as traffic, prevent_database_restart(shared_home):
        server.send_signal(signal_number)
        assert wait_for_exit([server])
        assert traffic.wait_for_statuses() == [503, 503]
    assert_all_is_well(owner)


@pytest.mark.usefixtures("site")
def test_the_disk_is_full_under_postgresql(owner, shared_home):
    with (
        Traffic(owner) as traffic,
        prevent_database_restart(shared_home),
        simulate_full_database_disk(shared_home),
    ):
        assert traffic.wait_for_statuses() == [503, 503]
    assert re.search(f"PANIC.*{NO_ROOM}", (shared_home.path / "postgres.log").read_text())
    assert_all_is_well(owner)


def test_the_web_server_and_postgresql_are_killed_together(site, owner, shared_home, wait_for_exit):
    killed = [site.find_child("gunicorn"), shared_home.get_database_process()]
    workers = site.find_forks("gunicorn")
    for process in killed:
        process.kill()
    assert wait_for_exit([*killed, *workers])
    assert_all_is_well(owner)


def test_the_broker_is_down_for_a_while(site, owner, shared_home):
    shared_home.execute_sql("ALTER SCHEMA pgmq RENAME TO down")
    try:
        owner.save("rain")
        owner.delete(owner.save("rain"))  # A withdrawal, which asks for a rebuild at once.
        site.wait_for("Could not queue")
    finally:
        shared_home.execute_sql("ALTER SCHEMA down RENAME TO pgmq")
    assert_all_is_well(owner)


def test_the_disk_is_full_during_a_rebuild(site, owner, shared_home):
    [(latest,)] = shared_home.execute_sql("SELECT max(id) FROM suggestions_snapshot")
    causes = f"SELECT DISTINCT error FROM suggestions_snapshot WHERE id > {latest} AND error != ''"
    with simulate_full_disk(site.find_forks("worker")):
        owner.save("rain")
        site.wait_until(lambda: shared_home.execute_sql(causes))
        assert shared_home.execute_sql(causes) == [(f"OSError: [Errno {errno.EFBIG}] {NO_ROOM}",)]
        assert site.suggest("rain")
    assert_all_is_well(owner)


@pytest.mark.parametrize("size", [100_000, 4 * LARGE], ids=["while storing", "while spooling"])
def test_the_disk_is_full_during_an_upload(site, owner, shared_home, size):
    content, before = create_unique_wav(size), stored(shared_home, "uploads")
    with simulate_full_disk(site.find_forks("gunicorn")):
        status, answer = owner.upload(content)
        assert (status, answer["errors"][0]["code"]) == (503, "disk_full")
        assert site.suggest("rain")
    assert stored(shared_home, "uploads") == before
    site.wait_until(lambda: not list_spooled_files(shared_home))
    assert owner.upload(content)[0] == 201
    assert_all_is_well(owner)


def test_every_snapshot_is_cut_short_while_in_use(site, owner, shared_home):
    web_processes = site.find_forks("gunicorn")
    for path in stored(shared_home, "snapshots"):
        with path.open("r+b") as file:
            file.truncate(100)
    site.suggest("rain")
    assert shared_home.execute_sql("SELECT FROM suggestions_snapshot WHERE state = 'damaged'")
    assert_all_is_well(owner)
    assert site.find_forks("gunicorn") == web_processes


def test_slow_uploads_neither_fail_nor_hold_up_suggestions(site, owner):
    contents = [create_unique_wav() for _ in range(15)]
    bodies = [form(content) for content in contents]
    connections = [owner.start_upload(body) for body in bodies]
    for connection, body in zip(connections, bodies, strict=True):
        connection.send(body[:-500])
    for _ in range(10):
        assert site.suggest("rain")
    for connection, body, content in zip(connections, bodies, contents, strict=True):
        connection.send(body[-500:])
        assert owner.finish_upload(connection, content)[0] == 201
    owner.assert_nothing_is_lost()


@pytest.mark.usefixtures("site")
def test_an_upload_over_the_limit_hears_so_whether_or_not_it_is_sent(owner):
    assert owner.finish_upload(owner.start_upload(b"", length=2**40), b"")[0] == 413
    status, answer = owner.upload(create_unique_wav(2 * MAX_UPLOAD_MB * 2**20))
    assert (status, answer["errors"][0]["code"]) == (413, "too_large")


def test_outsized_requests_are_refused_in_little_memory(site, owner):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    vast_picture = (
        create_png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + create_png()[33:]
    )
    long_list = b'{"tags": [' + b'"a",' * 25_000_000 + b'"a"]}'
    deep_list = b'{"tags": ' + b"[" * 500_000 + b"]" * 500_000 + b"}"
    processes = site.find_forks("gunicorn")
    with limit_resource(
        processes, psutil.RLIMIT_DATA, lambda it: it.memory_info().data + SPARE_MEMORY
    ):
        assert site.request("/api/v1/suggestions/", long_list)[0] == 413
        status, content = site.request("/api/v1/suggestions/", deep_list)
        assert (status, "nested" in json.loads(content)["errors"][0]["message"]) == (400, True)
        status, answer = owner.upload(vast_picture, name="vast.png")
        assert (status, "pixels" in answer["errors"][0]["message"]) == (400, True)
    assert site.find_forks("gunicorn") == processes


@pytest.mark.usefixtures("site")
def test_outsized_imports_are_refused_in_little_memory(shared_home, tmp_path):
    bomb, long_line = tmp_path / "bomb.csv.gz", tmp_path / "line.csv"
    megabyte = gzip.compress(b"r1,rain\n" * 2**17)
    bomb.write_bytes(gzip.compress(b"resource,tag\n") + megabyte * 1000)
    long_line.write_bytes(b"resource,tag\nr1," + b"a" * 10**8)
    files = [str(bomb), str(long_line)]
    causes = shared_home.run_shell(f"files = {files!r}{IMPORT_IN_LITTLE_MEMORY}")
    long_line.unlink()
    assert "expands more than" in causes
    assert "longer than the limit" in causes


@pytest.mark.usefixtures("site")
def test_the_home_is_lost_and_a_backup_made_in_use_replaces_it(
    owner, shared_home, new_home, tmp_path, monkeypatch
):
    backup, files, events = tmp_path / "site.zip", dict(owner.files), set(owner.events)
    with ThreadPoolExecutor() as pool:
        backing_up = pool.submit(shared_home.run_manage, "backup", backup)
        while not backing_up.done():
            owner.delete(owner.upload(create_unique_wav())[1]["id"])
    assert backing_up.result().returncode == 0, backing_up.result().stderr
    shared_home.runs[-1].stop()

    restored = new_home.run_manage("restore", backup)
    assert restored.returncode == 0, restored.stderr
    assert "no model" not in new_home.start_site().output
    monkeypatch.setattr(owner, "home", new_home)  # Still signed in.
    monkeypatch.setattr(owner, "files", files)
    monkeypatch.setattr(owner, "events", events)
    assert_all_is_well(owner)
    named = {name for (name,) in new_home.execute_sql("SELECT file FROM catalog_upload")}
    assert all((new_home.path / "files" / name).exists() for name in named)
