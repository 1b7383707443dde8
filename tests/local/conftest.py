import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPConnection
from tempfile import TemporaryFile

import psutil
import psycopg
import pytest

from tagsite.core import file_locks
from tagsite.local.postgres import cluster
from tests.support.databases import Queryable
from tests.support.programs import ROOT

MANAGE = [sys.executable, str(ROOT / "manage.py")]
TIMEOUT_SECONDS = 180
USE_RANK_P = """
from tagsite.catalog.models import Collection

Collection.objects.get().recommenders.update_or_create(is_live=True, defaults={"method": "rank-p"})
"""


class Home(Queryable):
    """Runs real commands on one TAGSITE_HOME."""

    def __init__(self, path):
        self.path = path
        self.environment = {
            **os.environ,
            "TAGSITE_HOME": str(path),
            "TAGSITE_REBUILD_CHECK_SECONDS": "1",
            "TAGSITE_ANONYMOUS_RATE": "100000",  # The tests poll.
            "TAGSITE_SIGNED_IN_RATE": "100000",
        }
        del self.environment["CELERY_BROKER_URL"]
        self.command = MANAGE
        self.runs = []

    def run_manage(self, *arguments, **environment):
        return subprocess.run(
            [*self.command, *arguments],
            cwd=self.path.parent,
            env={**self.environment, **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def run_shell(self, script):
        answer = self.run_manage("shell", "--no-imports", "-c", script)
        assert answer.returncode == 0, answer.stderr
        return answer.stdout

    def use_rank_p(self):
        """The default method takes too long to compile and to fit."""
        self.run_shell(USE_RANK_P)

    def keep_database_running(self):
        """Keeps it up between commands."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        return cluster.Cluster(self.path, cluster.NON_DURABLE_SETTINGS).keep_running()

    def connect(self):
        address = {"port": cluster.PORT, "user": cluster.ROLE, "dbname": cluster.DATABASE}
        return psycopg.connect(host=str(cluster.Cluster(self.path).socket_directory), **address)

    def start_site(self, *arguments, port=0, prefix=()):
        run = Run([*prefix, *self.command, "up", f"--port={port}", *arguments], self.environment)
        self.runs.append(run)
        run.port = int(run.wait_for(r"is ready at http://127.0.0.1:(\d+)/")[1])
        return run

    def get_current_run(self):
        """The latest run, or a new one if an earlier test ended it."""
        return self.runs[-1] if self.runs[-1].process.poll() is None else self.start_site()

    @property
    def database_is_running(self):
        return not file_locks.is_unlocked(self.path / "postgres")

    def get_database_process(self):
        return psutil.Process(int((self.path / "postgres/postmaster.pid").read_text().split()[0]))

    def clean_up(self):
        for run in self.runs:
            run.stop()
        if (self.path / "postgres").exists() and self.database_is_running:
            with self.keep_database_running():
                pass


class Run:
    """One `manage.py up`."""

    def __init__(self, command, environment):
        self._output = TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            command, env=environment, stdout=self._output, stderr=subprocess.STDOUT
        )

    @property
    def output(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def wait_for(self, pattern):
        self.wait_until(lambda: re.search(pattern, self.output))
        return re.search(pattern, self.output)

    def wait_until(self, condition):
        file_locks.wait_until(
            lambda: condition() or self.process.poll() is not None, TIMEOUT_SECONDS
        )
        assert condition(), self.output

    def find_child(self, word):
        """The launcher's child with this word in its command."""

        def matches():
            children = psutil.Process(self.process.pid).children()
            return [child for child in children if word in _get_command_line(child)]

        self.wait_until(matches)
        return matches()[0]

    def find_forks(self, word):
        """The Python processes that do that child's work."""
        parent = self.find_child(word)

        def found():
            return [
                child for child in parent.children() if _get_command_line(child)[:1] != ["/bin/sh"]
            ]

        self.wait_until(lambda: len(found()) >= min(os.cpu_count(), 2))
        return found()

    def find_descendants(self):
        self.wait_until(
            lambda: any("beat" in _get_command_line(child) for child in self._list_descendants())
        )
        return self._list_descendants()

    def _list_descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def connection(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)

    def request(self, path, body=None, method=None, headers=()):
        connection = self.connection()
        method = method or ("GET" if body is None else "POST")
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, dict(headers) | {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response.status, content

    def suggest(self, *tags):
        status, content = self.request("/api/v1/suggestions/", {"tags": tags})
        assert status == 200, content
        return [suggestion["tag"] for suggestion in json.loads(content)["suggestions"]]

    def stop(self, signal_number=signal.SIGINT):
        self.process.send_signal(signal_number)
        return self.process.wait(TIMEOUT_SECONDS)


def _get_command_line(process):
    with suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """Too long for a socket's path, and with characters that shells and libpq treat specially."""
    home = Home(tmp_path_factory.mktemp("homes") / f"it's a home, $é {'long' * 25}")
    yield home
    home.clean_up()


@pytest.fixture
def new_home(tmp_path):
    home = Home(tmp_path / "home")
    yield home
    home.clean_up()


@pytest.fixture
def tags_file(tmp_path):
    file = tmp_path / "tags.csv"
    rows = [f"u{n % 3},r{n},{tag}\n" for n in range(30) for tag in ("kelp", "otter", f"bay{n % 5}")]
    file.write_text("user,resource,tag\n" + "".join(rows))
    return file


@pytest.fixture
def wait_for_exit():
    """Whether these processes are gone, or go soon."""

    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return lambda processes: file_locks.wait_until(lambda: all(map(has_ended, processes)), 30)
