"""The launcher's child processes, which restart if they end and never outlive it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import tagsite
from tagsite.config import data_directory
from tagsite.core import file_locks

GRACE_SECONDS = 5
RESTART_INTERVAL_SECONDS = 3
GUNICORN_OPTIONS = [
    "--preload",
    "--worker-class=tagsite.deployment.web_worker.Worker",
    # Even on two cores: with fewer, requests queue for one interpreter while a core stands idle.
    "--workers=4",
    # Each process keeps up to this many database connections, and PostgreSQL allows 100.
    "--threads=16",
    f"--graceful-timeout={GRACE_SECONDS - 1}",
    "--no-control-socket",
    "--log-level=warning",
]
# A watcher in the child's process group waits on a pipe from the launcher. However the launcher
# ends, SIGKILL included, the pipe closes and the watcher kills the group, grandchildren and all.
WATCHDOG_SCRIPT = 'exec 3<&0 </dev/null; (read _ <&3; kill -s KILL 0) & exec "$@" 3<&-'


def print_error(message: str) -> None:
    """Print `message`, ignoring write errors, since stderr may be a file on a full disk."""
    with suppress(OSError):
        print(message, file=sys.stderr)


class ChildProcess:
    def __init__(
        self,
        name: str,
        arguments: list[str],
        *,
        descriptors: Sequence[int] = (),
        grace_seconds: int = 0,
    ) -> None:
        self.name = name
        self._arguments = arguments
        self._descriptors = descriptors
        self._grace_seconds = grace_seconds
        self._start()

    @property
    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def restart_if_exited(self) -> None:
        if self.has_exited and time.monotonic() - self._started_at > RESTART_INTERVAL_SECONDS:
            print_error(f"The {self.name} stopped. Starting it again.")
            self.stop()
            self._start()

    def stop(self) -> None:
        if self._grace_seconds:
            self._process.terminate()
            file_locks.wait_until(lambda: self.has_exited, self._grace_seconds)
        self._process.communicate()  # Closes the watchdog's pipe, and waits.

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG_SCRIPT, "sh", sys.executable, *self._arguments],
            stdin=subprocess.PIPE,
            pass_fds=self._descriptors,
            cwd=Path(tagsite.__file__).parent.parent,
            env={
                **os.environ,
                "TAGSITE_HOME": str(data_directory.ensure_directory()),
                "TMPDIR": str(data_directory.ensure_spool_directory()),
                "CELERY_SKIP_CHECKS": "1",  # They would import every view into the worker.
            },
            start_new_session=True,  # Ctrl-C reaches the launcher alone, which stops all in order.
        )


def create_web_server(listener: socket.socket) -> ChildProcess:
    arguments = [
        "-m",
        "gunicorn",
        "tagsite.wsgi",
        f"--bind=fd://{listener.fileno()}",
        *GUNICORN_OPTIONS,
    ]
    return ChildProcess(
        "web server", arguments, descriptors=[listener.fileno()], grace_seconds=GRACE_SECONDS
    )


def create_worker() -> ChildProcess:
    """Start Celery with no grace period, since beat queues unfinished work again."""
    standalone_options = ["--without-gossip", "--without-heartbeat", "--without-mingle"]
    return ChildProcess(
        "task worker", _build_celery_arguments("worker", "--concurrency=2", *standalone_options)
    )


def create_beat() -> ChildProcess:
    # The default scheduler keeps a file, which a crash can corrupt.
    return ChildProcess(
        "task scheduler", _build_celery_arguments("beat", "--scheduler=celery.beat:Scheduler")
    )


def _build_celery_arguments(*arguments: str) -> list[str]:
    celery = ["-m", "celery", "--app=tagsite.celery", "--quiet", *arguments, "--loglevel=warning"]
    # The warning recommends an option that `up` cannot pass on.
    return ["-W", "ignore:You're running the worker with superuser privileges", *celery]
