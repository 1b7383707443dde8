"""Redis, an S3 store, web servers and workers: real ones, on loopback."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

from tagsite.core import file_locks
from tagsite.local.supervisor import WATCHDOG_SCRIPT
from tests.support.programs import ROOT, ensure_installed

TIMEOUT_SECONDS = 90
HOST = "tags.example.org"
PACKAGES = ["redis-server >=7", "rclone >=1.65"]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    return file_locks.wait_until(condition, TIMEOUT_SECONDS)


class Server:
    def __init__(self, command, log, *, port=None, environment=None):
        self.command, self.log, self.port, self.environment = command, log, port, environment
        self.start()

    def start(self):
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG_SCRIPT, "sh", *self.command],
                stdin=subprocess.PIPE,
                cwd=ROOT,
                env=self.environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait(self):
        def is_listening():
            assert self.process.poll() is None, self.log.read_text()
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", self.port)) == 0

        assert wait_until(is_listening)

    def stop(self):
        self.process.communicate()  # Closes the watchdog, which kills the server.

    def request(
        self, path, body=None, *, method=None, client="192.0.2.1", headers=(), proxied=True
    ):
        """As a proxy would pass it on. `client` is the X-Forwarded-For that results."""
        forwarded = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": client}
        headers = {
            "Content-Type": "application/json",
            **(forwarded if proxied else {}),
            **dict(headers),
        }
        method = method or ("GET" if body is None else "POST")
        connection = HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        connection.request(
            method, path, json.dumps(body) if isinstance(body, dict) else body, headers
        )
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        return SimpleNamespace(
            status=response.status,
            headers=response.headers,
            content=json.loads(content) if is_json else content,
        )


@contextmanager
def simulate_outage(server):
    server.stop()
    try:
        yield
    finally:
        server.start()
        server.wait()


def start_redis(directory):
    port = find_free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", directory, "--save", ""]
    return Server(
        [ensure_installed(*PACKAGES) / "redis-server", *options], directory / "redis.log", port=port
    )


def start_s3(directory):
    """Serves the bucket `tags`, from `directory/s3/tags`."""
    port = find_free_port()
    (directory / "s3" / "tags").mkdir(parents=True)
    options = [f"--addr=127.0.0.1:{port}", "--auth-key=dummy,dummy"]
    command = [
        ensure_installed(*PACKAGES) / "rclone",
        "serve",
        "s3",
        *options,
        "--config=",
        directory / "s3",
    ]
    return Server(command, directory / "s3.log", port=port, environment={})


def get_s3_variables(store):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
