"""One web process with four slots must answer other clients while some stall."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from django.test.client import MULTIPART_CONTENT

from tagsite.core import file_locks
from tests.local.conftest import Home
from tests.local.uploader import CSRF_TOKEN, RESOURCES, SIGN_IN, create_unique_wav, form

SLOT_COUNT = 4
MAX_REQUESTS_PER_CLIENT = 120
TIMEOUT_SECONDS = 20
SUGGESTIONS = "/api/v1/suggestions/"
# The site, and a synthetic export too large for the socket buffers.
APPLICATION = """
from django.db import connection, transaction
from django.http import StreamingHttpResponse
from django.urls import path

from tagsite.wsgi import application
from tagsite import urls


def iter_export():
    with transaction.atomic(), connection.cursor() as cursor:
        for _ in range(100):
            cursor.execute("SELECT pg_current_xact_id()::text")
            yield cursor.fetchone()[0].encode().ljust(2**18)


urls.urlpatterns.append(path("export/", lambda request: StreamingHttpResponse(iter_export())))
"""


class Server:
    def __init__(self, home, address, session):
        self.home, self.address = home, address
        self.cookie = f"sessionid={session}; csrftoken={CSRF_TOKEN}"
        self.connections = ExitStack()

    def connect(self):
        connection = HTTPConnection(*self.address, timeout=TIMEOUT_SECONDS)
        connection.connect()
        return self.connections.enter_context(closing(connection))

    def send_request(self, path, body=None, *, headers=(), ip_address="192.0.2.1"):
        defaults = {"Cookie": self.cookie, "X-CSRFToken": CSRF_TOKEN, "X-Forwarded-For": ip_address}
        connection = self.connect()
        connection.request("GET" if body is None else "POST", path, body, defaults | dict(headers))
        return connection

    def start_upload(self, body, sent_size=None):
        headers = {"Content-Type": MULTIPART_CONTENT, "Content-Length": len(body)}
        return self.send_request(RESOURCES, body[:sent_size], headers=headers)

    def assert_responsive(self):
        headers = {"Content-Type": "application/json", "Cookie": ""}
        other = {"headers": headers, "ip_address": "192.0.2.2"}
        for _ in range(SLOT_COUNT + 1):
            response = self.send_request(SUGGESTIONS, b'{"tags": ["rain"]}', **other).getresponse()
            assert response.status == 200
        assert (
            json.load(self.send_request("/health/", **other).getresponse())["status"] == "no model"
        )
        query = "SELECT FROM pg_stat_activity WHERE datname = current_database()"
        assert len(self.home.execute_sql(f"{query} AND pid != pg_backend_pid()")) <= SLOT_COUNT


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("slow_clients")
    (directory / "site_with_export.py").write_text(APPLICATION)
    home = Home(directory / "home")
    with home.keep_database_running(), socket.create_server(("127.0.0.1", 0)) as listener:
        assert home.run_manage("migrate").returncode == 0
        home.use_rank_p()
        session = home.run_shell(SIGN_IN).strip()
        command = [sys.executable, "-m", "gunicorn", "site_with_export", "--preload"]
        command += [f"--bind=fd://{listener.fileno()}", f"--pythonpath={directory}"]
        command += ["--worker-class=tagsite.deployment.web_worker.Worker", "--no-control-socket"]
        command += [
            f"--threads={SLOT_COUNT}",
            f"--worker-connections={4 * MAX_REQUESTS_PER_CLIENT}",
        ]
        environment = home.environment | {"TAGSITE_PROXIES": "1"}
        # So that every database connection is a request's, and none is the queue's.
        environment["CELERY_BROKER_URL"] = "memory://localhost"
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
            try:
                server = Server(home, listener.getsockname(), session)
                connection = server.send_request("/health/")
                connection.sock.settimeout(120)
                connection.getresponse().read()
                yield server
            finally:
                process.send_signal(signal.SIGINT)


@pytest.fixture
def server(running_server):
    with running_server.connections:
        yield running_server


def test_unfinished_uploads_block_nobody_and_still_succeed(server):
    body = form(create_unique_wav(100_000))
    uploads = [server.start_upload(body, -500) for _ in range(100)]
    server.assert_responsive()
    for upload in uploads[:10]:
        upload.send(body[-500:])
    assert [upload.getresponse().status for upload in uploads[:10]] == [201] * 10


@pytest.mark.parametrize("path", ["/resources/{id}/file/", "/account/data/"])
def test_paused_downloads_block_nobody_and_resume(server, path):
    content = create_unique_wav(12 * 2**20)
    path = path.format(**json.load(server.start_upload(form(content)).getresponse()))
    downloads = [server.send_request(path).getresponse() for _ in range(2 * SLOT_COUNT)]
    assert {download.status for download in downloads} == {200}
    server.assert_responsive()
    assert len(downloads[0].read()) >= len(content)
    for download in downloads:
        download.close()


@pytest.mark.parametrize(
    "request_text",
    [
        "",
        "GET /health/ HTTP/1.1\r\nHo",
        "GET /static/site/icon.svg HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        "POST /api/v1/suggestions/ {headers}application/json\r\n\r\n{{",
        "POST /accounts/login/ {headers}application/x-www-form-urlencoded\r\n\r\nlogin=",
        "POST /api/v1/resources/ {headers}multipart/form-data; boundary=b\r\n\r\n--b",
    ],
    ids=["silent", "headers", "never closed", "json", "form", "refused upload"],
)
def test_stalled_anonymous_clients_block_nobody(server, request_text):
    headers = (
        f"HTTP/1.1\r\nHost: localhost\r\nCookie: csrftoken={CSRF_TOKEN}\r\n"
        "Content-Length: 1000\r\nContent-Type: "
    )
    for _ in range(40):
        server.connect().sock.sendall(request_text.format(headers=headers).encode())
    server.assert_responsive()


def test_paused_exports_keep_their_transactions_and_take_half_of_the_slots(server):
    exports = [server.send_request("/export/").getresponse() for _ in range(SLOT_COUNT)]
    assert [export.status for export in exports] == [200, 200, 503, 503]
    server.assert_responsive()
    assert len(set(exports[0].read().split())) == 1
    server.connections.close()
    assert file_locks.wait_until(
        lambda: (
            not server.home.execute_sql("SELECT FROM pg_stat_activity WHERE state LIKE 'idle in%'")
        ),
        TIMEOUT_SECONDS,
    )
    assert server.send_request("/export/").getresponse().status == 200


def test_one_ip_address_cannot_take_every_connection(server):
    def get_status():
        with closing(server.send_request("/api/v1/resources/")) as connection:
            return connection.getresponse().status

    headers = {"Content-Type": "application/json", "Content-Length": 1000}
    for _ in range(MAX_REQUESTS_PER_CLIENT + 5):
        server.send_request(SUGGESTIONS, b"{", headers=headers)
    assert file_locks.wait_until(lambda: get_status() == 429, TIMEOUT_SECONDS)
    server.assert_responsive()
    server.connections.close()
    assert file_locks.wait_until(lambda: get_status() == 200, TIMEOUT_SECONDS)
