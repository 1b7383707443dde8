"""The default broker, with a real worker and beat."""

import sys
from urllib.parse import quote

import kombu
import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone
from psycopg.conninfo import conninfo_to_dict

from tagsite.config import connections
from tagsite.deployment import tasks
from tests.support.servers import Server, wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def broker(monkeypatch, tmp_path):
    """Reaches the test database through a path with a space, and with extra libpq parameters."""
    socket_directory = tmp_path / "a b"
    socket_directory.symlink_to(connection.settings_dict["HOST"])
    monkeypatch.delenv("CELERY_BROKER_URL")
    monkeypatch.setenv(
        "DATABASE_URL",
        f"postgres://tagsite:a%20b%27c@/{connection.settings_dict['NAME']}"
        f"?host={quote(str(socket_directory))}&sslmode=disable&application_name=tag%20queue",
    )
    return connections.get_broker()


@pytest.fixture
def start_celery(broker, tmp_path):
    servers = []

    def start_celery(*arguments):
        command = [sys.executable, "-m", "celery", "--app=tagsite.celery", *arguments]
        servers.append(Server(command, tmp_path / f"{arguments[0]}.log"))
        return servers[-1]

    yield start_celery
    for server in servers:
        server.stop()


def connect(broker):
    url, transport, options = broker
    return kombu.Connection(url, transport=transport, transport_options=options)


def test_the_connection_has_every_parameter(broker):
    with connect(broker) as client:
        pool = client.default_channel.pgmq.pool
        with pool.connection() as database:
            parameters = conninfo_to_dict(database.info.dsn)
            assert database.info.password == "a b'c"
    assert parameters["host"].endswith("/a b")
    assert (parameters["sslmode"], parameters["application_name"]) == ("disable", "tag queue")
    assert pool.closed


def test_a_worker_with_a_long_host_name_runs_tasks(broker, start_celery):
    Session.objects.create(session_key="expired", expire_date=timezone.now())
    with connect(broker) as client:
        tasks.clear_sessions.apply_async(connection=client)
    worker = start_celery("worker", "--pool=solo", f"--hostname={'long-host.' * 6}example")
    assert wait_until(lambda: worker.process.poll() is not None or not Session.objects.exists())
    assert worker.process.poll() is None, worker.log.read_text()
    assert "Traceback" not in worker.log.read_text()


def test_beat_queues_every_periodic_task_when_it_starts(start_celery, settings, monkeypatch):
    def get_queued_tasks():
        with connection.cursor() as cursor:
            cursor.execute("SELECT message->'headers'->>'task' FROM pgmq.q_celery")
            return {task for (task,) in cursor}

    with connection.cursor() as cursor:
        cursor.execute("SELECT pgmq.create('celery'), pgmq.purge_queue('celery')")
    monkeypatch.setenv("TAGSITE_REBUILD_CHECK_SECONDS", "3600")
    beat = start_celery("beat", "--scheduler=celery.beat:Scheduler")
    expected = {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}
    assert wait_until(lambda: get_queued_tasks() == expected), beat.log.read_text()
