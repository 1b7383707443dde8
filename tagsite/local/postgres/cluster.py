"""The private PostgreSQL cluster: started by its first user and stopped by its last.

There are three file locks. Every client process shares `postgres.users`. Starting or stopping
the server requires `postgres.control`. The server's processes inherit a lock on the data
directory, which shows whether any is alive. A process id could have been reused.
"""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import make_conninfo

from tagsite.config.errors import SetupError
from tagsite.config.private_database import (
    DATA_DIRECTORY_NAME,
    DATABASE,
    PORT,
    ROLE,
    SOCKET,
    get_socket_directory,
)
from tagsite.core import file_locks
from tagsite.local.postgres import binaries

CREATE_DATABASE = f"CREATE DATABASE {DATABASE}"
TIMEOUT_SECONDS = 300  # Recovery after a crash can be slow.
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": ".",  # The data directory, which only its owner can enter.
    "log_checkpoints": "off",
    "jit": "off",  # Compiling takes longer than any of the site's queries gains by it.
    # With the defaults, a large import rereads its indexes and checkpoints every few seconds.
    "shared_buffers": "512MB",
    "max_wal_size": "4GB",
}
# For a temporary cluster.
NON_DURABLE_SETTINGS = {"fsync": "off", "full_page_writes": "off"}


class Cluster:
    def __init__(self, home: Path, settings: Mapping[str, str] | None = None) -> None:
        self.data = home / DATA_DIRECTORY_NAME
        self.socket_directory = get_socket_directory(home)
        self.log = home / "postgres.log"
        self._users_lock = home / "postgres.users"
        self._control_lock = home / "postgres.control"
        self._pid_file = self.data / "postmaster.pid"
        self._settings = {**SERVER_SETTINGS, **(settings or {})}
        self._server: subprocess.Popen[bytes] | None = None

    @contextmanager
    def keep_running(self) -> Iterator[None]:
        """Keep the server running for the length of the block."""
        try:
            with file_locks.hold_lock(self._users_lock, shared=True):
                self.start()
                yield
        finally:
            with file_locks.hold_lock(self._control_lock):
                if file_locks.is_unlocked(self._users_lock):
                    self._stop()

    def start(self) -> None:
        """Return once the server accepts connections, creating and starting it if need be."""
        with file_locks.hold_lock(self._control_lock):
            if not self.data.exists():
                self._create()
            self._link_socket_directory()
            self._wait(lambda: self._ping() == pq.Ping.OK or self._has_exited(), "answer")
            if self._ping() != pq.Ping.OK:
                self._launch()

    def restart_if_exited(self) -> None:
        """Restart the server if it has exited. This is cheap enough to poll."""
        with file_locks.hold_lock(self._control_lock):
            if self._has_exited():
                self._launch()
            self._link_socket_directory()  # Systems clear old files from /tmp.

    def _create(self) -> None:
        # Initialize and then rename, so that an interruption leaves no partial cluster.
        staging_directory = self.data.with_suffix(".new")
        bin_directory = binaries.find_bin_directory()
        if staging_directory.exists():
            self._wait(
                lambda: file_locks.is_unlocked(staging_directory), "finish an earlier set-up"
            )
            shutil.rmtree(staging_directory)
        staging_directory.mkdir(mode=0o700)
        if os.geteuid() == 0:
            _chown_to_unprivileged_user(staging_directory)
        initdb = [f"--username={ROLE}", "--auth=trust", "--encoding=UTF8", f"--locale={LOCALE}"]
        if self._settings.get("fsync") == "off":
            initdb.append("--no-sync")
        for program, arguments, sql in [
            ("initdb", initdb, ""),
            ("postgres", ["--single", "-c", "exit_on_error=on", "postgres"], CREATE_DATABASE),
        ]:
            process = self._spawn(bin_directory / program, arguments, staging_directory)
            try:
                process.communicate(sql.encode())
            finally:
                if process.poll() is None:  # Interrupted, and Ctrl-C does not reach its session.
                    os.killpg(process.pid, signal.SIGKILL)
            if process.returncode:
                raise self._build_error("be set up")
        staging_directory.rename(self.data)

    def _launch(self) -> None:
        # PostgreSQL would trust these stale files if their process id has been reused.
        self._pid_file.unlink(missing_ok=True)
        (self.data / f"{SOCKET}.lock").unlink(missing_ok=True)
        bin_directory = binaries.find_bin_directory(int((self.data / "PG_VERSION").read_text()))
        arguments = [f"--{name}={value}" for name, value in self._settings.items()]
        self._server = server = self._spawn(bin_directory / "postgres", arguments, self.data)
        assert server.stdin
        server.stdin.close()
        self._wait(lambda: server.poll() is not None or self._ping() == pq.Ping.OK, "start")
        if server.returncode is not None:
            raise self._build_error("start")

    def _stop(self) -> None:
        if self.data.exists():
            self._wait(lambda: self._ping() != pq.Ping.NO_RESPONSE or self._has_exited(), "answer")
            if not self._has_exited():
                with suppress(FileNotFoundError, ProcessLookupError):  # It was already stopping.
                    os.kill(int(self._pid_file.read_text().split()[0]), signal.SIGINT)
                self._wait(self._has_exited, "stop")
        if self._server:
            self._server.wait()
        if self.socket_directory != self.data and self.socket_directory.is_symlink():
            self.socket_directory.unlink()

    def _spawn(self, program: Path, arguments: list[str], data: Path) -> subprocess.Popen[bytes]:
        owner = data.stat()
        as_root = os.geteuid() == 0
        with file_locks.hold_lock(data) as directory, self.log.open("ab") as log:
            return subprocess.Popen(
                [program, *arguments],
                # Root's server runs as the directory's owner, who cannot pass through our home.
                # An open descriptor takes it straight there, with no permission loosened.
                env={"PGDATA": f"/proc/self/fd/{directory}" if as_root else data, "LC_ALL": LOCALE},
                user=owner.st_uid if as_root else None,
                group=owner.st_gid if as_root else None,
                extra_groups=[] if as_root else None,
                pass_fds=[directory],
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C in one terminal must not stop it for another.
            )

    def _link_socket_directory(self) -> None:
        link = self.socket_directory
        if link == self.data:
            return
        link.parent.mkdir(mode=0o700, exist_ok=True)
        status = link.parent.lstat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise SetupError(f"{link.parent} is not private. Remove it, or shorten TAGSITE_HOME.")
        if not link.is_symlink():
            link.symlink_to(self.data)

    def _ping(self) -> int:
        conninfo = make_conninfo(
            host=str(self.socket_directory), port=PORT, user=ROLE, dbname=DATABASE
        )
        return pq.PGconn.ping(conninfo.encode())

    def _has_exited(self) -> bool:
        # A server that someone started with pg_ctl holds no lock, but it answers.
        return file_locks.is_unlocked(self.data) and self._ping() == pq.Ping.NO_RESPONSE

    def _wait(self, condition: Callable[[], bool], action: str) -> None:
        if not file_locks.wait_until(condition, TIMEOUT_SECONDS):
            raise self._build_error(action)

    def _build_error(self, action: str) -> SetupError:
        lines = self.log.read_text(errors="replace").splitlines()[-10:]
        error_lines = [line for line in lines if re.search("FATAL|PANIC|error", line)]
        error_message = f" ({error_lines[-1]})" if error_lines else ""
        return SetupError(f"PostgreSQL could not {action}{error_message}. See {self.log}.")


def _chown_to_unprivileged_user(directory: Path) -> None:
    """PostgreSQL refuses to run as root."""
    for name in ("postgres", "nobody"):
        with suppress(KeyError, OSError):
            account = pwd.getpwnam(name)
            os.chown(directory, account.pw_uid, account.pw_gid)
            return
    raise SetupError(
        "PostgreSQL cannot run as root, nor here as postgres or nobody. "
        "Run Tagsite as an ordinary user, or set DATABASE_URL."
    )
