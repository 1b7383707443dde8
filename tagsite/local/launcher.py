"""`up`: the whole site on one machine, from an empty home to a served suggestion."""

import errno
import json
import os
import select
import shutil
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from django.db import connections

from tagsite.config import data_directory
from tagsite.config.errors import SetupError
from tagsite.core import file_locks, schema
from tagsite.embeddings import preparation
from tagsite.local import bootstrap, database, supervisor

HOST = "127.0.0.1"
POLL_INTERVAL_SECONDS = 0.2
STATUS_MESSAGES = {
    "ok": "Tagsite is ready at {url}",
    "stale": "Tagsite is ready at {url}",  # Every model is stale until its first check.
    "no model": "Tagsite is ready at {url} but has no model to suggest tags from yet",
    "no database": "Tagsite is running at {url} but cannot reach its database",
}


def run(*, port: int, data: Path | None) -> None:
    """Serve until interrupted."""
    # A shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        _acquire_run_lock() as lock_path,
        _open_listener(port) as listener,
        database.ensure_available(),
    ):
        url = f"http://{HOST}:{listener.getsockname()[1]}/"
        lock_path.write_text(url)
        children: list[supervisor.ChildProcess] = []
        try:
            # Delete the partial uploads of an earlier run.
            shutil.rmtree(data_directory.ensure_spool_directory())
            schema.migrate()
            bootstrap.load_data(data)
            bootstrap.ensure_admin()
            children.append(supervisor.create_web_server(listener))
            _print_status(url, _fetch_health_status(listener, children[0]))
            _print_download_notice()
            # Started last, so that they do not slow down the web server's start.
            children.append(supervisor.create_worker())
            children.append(supervisor.create_beat())
            connections.close_all()
            _supervise(children)
        finally:
            # Stopping takes seconds at most, and a second Ctrl-C would leave it half done.
            for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(signal_number, signal.SIG_IGN)
            os.truncate(lock_path, 0)
            for child in reversed(children):
                child.stop()


def stop_with_parent() -> None:
    """Terminate when the parent process exits, since a killed `make` cannot forward a signal."""
    parent = os.getppid()

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_INTERVAL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch_parent, daemon=True).start()


@contextmanager
def _acquire_run_lock() -> Iterator[Path]:
    """Allow one run for each home. Yield the lock file, which holds the running site's URL."""
    lock_path = data_directory.ensure_directory() / "up.lock"
    with file_locks.open_lock_file(lock_path) as lock:
        while not file_locks.wait_until(lambda: file_locks.try_lock(lock), 1):
            if url := lock_path.read_text():
                raise SetupError(f"Tagsite is already running on {lock_path.parent}, at {url}")
        os.truncate(lock_path, 0)
        yield lock_path


def _open_listener(port: int) -> socket.socket:
    """Bind `port`. The launcher keeps the socket, so requests queue during a server restart."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        error_message = (
            "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        )
        raise SetupError(
            f"Port {port} {error_message}. Choose another with `make run PORT=...` or `--port`."
        ) from error
    # gunicorn sets this too late for connections made while it starts, which would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _fetch_health_status(listener: socket.socket, web_server: supervisor.ChildProcess) -> str:
    """Wait for the web server, and return the `status` of its /health/ response."""
    connection = HTTPConnection(*listener.getsockname())
    try:
        connection.request("GET", "/health/")
        while not select.select([connection.sock], [], [], POLL_INTERVAL_SECONDS)[0]:
            if web_server.has_exited:
                raise ConnectionAbortedError
        response = connection.getresponse()
        if response.headers.get_content_type() == "application/json":
            return str(json.load(response)["status"])
        return f"status {response.status}"
    except ConnectionError as error:
        raise SetupError("The web server could not start. Its error is above.") from error
    finally:
        connection.close()


def _print_status(url: str, health: str) -> None:
    state = STATUS_MESSAGES.get(health, "Tagsite is running at {url} but /health/ answers {health}")
    print(state.format(url=url, health=health), "(Ctrl-C stops it)", flush=True)


def _print_download_notice() -> None:
    if megabytes := preparation.get_download_megabytes():
        print(
            f"Downloading the models for pictures and sounds ({megabytes:,} MB) in the background. "
            "Admin shows their status, and TAGSITE_ENCODERS=off turns them off.",
            flush=True,
        )


def _supervise(children: list[supervisor.ChildProcess]) -> None:
    cluster = database.get_private_cluster()
    while True:
        time.sleep(POLL_INTERVAL_SECONDS)
        for child in children:
            child.restart_if_exited()
        if cluster:
            try:
                cluster.restart_if_exited()
            except (SetupError, OSError) as error:  # Possibly transient, such as a full disk.
                supervisor.print_error(str(error))
                time.sleep(supervisor.RESTART_INTERVAL_SECONDS)
