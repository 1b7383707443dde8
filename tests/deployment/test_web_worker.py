import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

from tagsite.core import file_locks

WORKERS = 3
# The pause outlasts the test, so that a busy machine cannot change who is first.
APPLICATION = """
import os
from pathlib import Path

from tagsite.deployment import web_worker

os.environ["DJANGO_SETTINGS_MODULE"] = "tagsite.settings"
web_worker.PAUSE_SECONDS = 20
Path(__file__).with_name(f"{os.getpid()}.started").touch()


def application(environ, start_response):
    start_response("200 OK", [])
    return [b"%d" % os.getpid()]
"""


def test_lasting_connections_are_spread_over_the_processes(tmp_path):
    (tmp_path / "process_id.py").write_text(APPLICATION)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        options = [f"--bind=fd://{listener.fileno()}", f"--pythonpath={tmp_path}"]
        options += ["--worker-class=tagsite.deployment.web_worker.Worker", f"--workers={WORKERS}"]
        options += ["--keep-alive=60", "--no-control-socket"]
        command = [sys.executable, "-m", "gunicorn", "process_id", *options]
        server = stack.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()]))
        stack.callback(server.send_signal, signal.SIGINT)
        assert file_locks.wait_until(lambda: len([*tmp_path.glob("*.started")]) == WORKERS, 30)

        def process_of_new_connection():
            connection = stack.enter_context(closing(HTTPConnection(*listener.getsockname())))
            connection.request("GET", "/")
            return connection.getresponse().read()

        assert len({process_of_new_connection() for _ in range(WORKERS)}) == WORKERS
