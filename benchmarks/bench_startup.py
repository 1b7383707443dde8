"""Starting on a warm home with the starter data and the default method."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPConnection

from benchmarks.measure import report, seconds
from tests.support.homes import use_temporary_home

REPEATS = 3
MANAGE = [sys.executable, "manage.py"]


@contextmanager
def run_site() -> Iterator[int]:
    """Yields its port, once `make run` has said that it is ready."""
    command = ["make", "run", "PORT=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        try:
            ready = (re.search(r"ready at http://[\d.]+:(\d+)", line) for line in run.stdout)
            yield int(next(filter(None, ready))[1])
        finally:
            run.terminate()


def ask(port: int) -> None:
    connection = HTTPConnection("127.0.0.1", port)
    body, headers = json.dumps({"tags": ["rain"]}), {"Content-Type": "application/json"}
    connection.request("POST", "/api/v1/suggestions/", body, headers)
    response = connection.getresponse()
    assert response.status == HTTPStatus.OK
    assert json.load(response)["suggestions"]
    connection.close()


def start_and_ask() -> tuple[float, float]:
    started = time.perf_counter()
    with run_site() as port:
        request = seconds(lambda: ask(port))
        return time.perf_counter() - started, request


def suggest() -> None:
    subprocess.run([*MANAGE, "suggest", "rain"], stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    with use_temporary_home():
        with run_site():
            suggest()
            time.sleep(5)  # The worker and beat are still starting.
            report("suggest, while the site runs", seconds(suggest, REPEATS), "s", at_most=1.5)
        report("suggest, starting the database too", seconds(suggest, REPEATS), "s", at_most=1.5)
        whole, request = min(start_and_ask() for _ in range(REPEATS))
        report("warm make run, to the first suggestion", whole, "s", at_most=5)
        report("that first request alone", 1000 * request, "ms")


if __name__ == "__main__":
    main()
