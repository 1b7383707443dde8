"""POST /api/v1/suggestions/ through gunicorn, with blend, sessions and logging.

Pass multiples of the paper's size, such as 1, to run those in place of 1 and 10.
"""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import latencies, partial_posts, report
from benchmarks.site import fill, run_web_server, time_command, use_temporary_site
from recommender import Folksonomy
from recommender.datasets import synthetic

SUGGESTIONS = "/api/v1/suggestions/"
CSRF_TOKEN = "b" * 32
CLIENTS = 6
REQUESTS = 20_000  # about as many as a run sends, so that repeats do not warm the caches
WARM_UP, FLAT_OUT, STEADY = 5, 3, 10  # seconds
TURNS = 6  # A steady minute meets autovacuum, and a new minute's rate counters.

Request = tuple[str, str, dict[str, str]]

_open = ExitStack()


def build_signed_in_requests(posts: Folksonomy) -> list[Request]:
    """Random posts, half typed, each asked for by its own tagger, who so has a real history."""
    from django.test import Client

    from tagsite.accounts.models import User
    from tagsite.catalog.models import Tagger

    drawn, cookies = partial_posts(posts, REQUESTS), {}
    for user in {post.user for post in drawn}:
        account, client = User.objects.create(username=user, has_research_consent=True), Client()
        Tagger.objects.filter(external_id=user).update(account=account, source=None)
        client.force_login(account)
        cookies[user] = f"sessionid={client.session.session_key}; csrftoken={CSRF_TOKEN}"
    return [
        (
            SUGGESTIONS,
            json.dumps(
                {"tags": post.tags, "title": post.title, "limit": 20, "tagging": str(uuid.uuid4())}
            ),
            {"Cookie": cookies[post.user], "X-CSRFToken": CSRF_TOKEN},
        )
        for post in drawn
    ]


def measure_private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Private_Dirty")) / 1024


def send(connection: HTTPConnection, request: Request) -> dict[str, object]:
    path, body, headers = request
    connection.request("POST", path, body.encode(), {**headers, "Content-Type": "application/json"})
    response = connection.getresponse()
    answer = json.loads(response.read())
    if response.status != 200 or (path == SUGGESTIONS and not answer["logged"]):
        raise RuntimeError(f"{path} answered {response.status}: {answer}")
    return answer


def build_bare_requests() -> Iterator[Request]:
    # Unlike a generator, this may be shared by threads.
    return iter(lambda: ("/bare/", json.dumps({"id": str(uuid.uuid4())}), {}), None)


def load(
    port: int, requests: Iterator[Request], *, seconds: float, rate: float | None = None
) -> list[tuple[float, object]]:
    """Each request's latency and model. At a rate, latency counts from when it was due."""
    started = time.perf_counter()

    def client(number: int) -> list[tuple[float, object]]:
        connection, results = HTTPConnection("127.0.0.1", port), []
        for turn in count(number, CLIENTS):
            due = started + turn / rate if rate else time.perf_counter()
            if due > started + seconds:
                break
            time.sleep(max(0, due - time.perf_counter()))
            model = send(connection, next(requests)).get("model")
            results.append((time.perf_counter() - due, model))
        connection.close()
        return results

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [result for results in pool.map(client, range(CLIENTS)) for result in results]


def count_queries(request: Request) -> int:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    path, body, headers = request
    client = Client(SERVER_NAME="localhost", HTTP_COOKIE=headers["Cookie"])
    for _ in ("cold", "warm"):
        with CaptureQueriesContext(connection) as queries:
            assert client.post(path, body, "application/json").json()["logged"]
    return len(queries)


def publish_again(after: float) -> None:
    """A new snapshot of the same model, so that the changeover is timed without the fit."""
    from tagsite.suggestions import snapshot_store
    from tagsite.suggestions.models import Snapshot

    time.sleep(after)
    snapshot = Snapshot.objects.ready()[0]
    model, snapshot.pk = snapshot_store.load_model(snapshot), None
    snapshot_store.save_model(snapshot, model)
    snapshot.save()


class Site(NamedTuple):
    label: str
    port: int
    workers: list[int]
    requests: Iterator[Request]


def open_site(times: int) -> Site:
    """Fill a site and serve it, until `close_site` is called in the same process."""
    posts, label = synthetic.generate_paper_sized(times), f"{times}×"
    _open.enter_context(use_temporary_site())
    fill(posts)
    report(f"{label} blend rebuild", time_command("rebuild")[0], "s")
    requests = build_signed_in_requests(posts)
    report(f"{label} queries a request", count_queries(requests[0]), "", at_most=5)
    port, server = _open.enter_context(run_web_server("benchmarks.bare_view"))
    for _ in range(10):  # Each time with new connections, so that every process gets some.
        load(port, build_bare_requests(), seconds=0.2)
    os.sync()
    return Site(label, port, [worker.pid for worker in server.children()], iter(requests))


def close_site() -> None:
    _open.close()


class Turn(NamedTuple):
    top_rate: float
    latencies_at_half: list[float]


def take_turn(site: Site) -> Turn:
    top_rate = len(load(site.port, site.requests, seconds=FLAT_OUT)) / FLAT_OUT
    at_half = load(site.port, site.requests, seconds=STEADY, rate=top_rate / 2)
    return Turn(top_rate, [late for late, _ in at_half])


def measure_top_rates(sites: list[Site]) -> list[float]:
    """In turns, as a virtual machine's speed drifts from one minute to the next."""
    for site in sites:
        load(site.port, site.requests, seconds=WARM_UP)
    rounds, rates = [list(map(take_turn, sites)) for _ in range(TURNS)], []
    for site, turns in zip(sites, zip(*rounds, strict=True), strict=True):
        rates.append(float(np.mean([turn.top_rate for turn in turns])))
        report(f"{site.label} top rate", rates[-1], "requests/s")
        at_half = 1000 * np.concatenate([turn.latencies_at_half for turn in turns])
        report(f"{site.label} p99 at half of it", np.percentile(at_half, 99), "ms", at_most=25)
    return rates


def report_latency(site: Site) -> None:
    connection, bare = HTTPConnection("127.0.0.1", site.port), build_bare_requests()
    mixed = [each for request in islice(site.requests, 1000) for each in (request, next(bare))]
    taken = 1000 * latencies(lambda request: send(connection, request), mixed)
    ours, baseline = np.median(taken[::2]), np.median(taken[1::2])
    report(f"{site.label} median request", ours, "ms")
    report(f"{site.label} against a bare view ({baseline:.2f} ms)", ours / baseline, "×", at_most=6)


def measure(sites: list[Site], hosts: list[Executor]) -> None:
    before = {pid: measure_private_megabytes(pid) for site in sites for pid in site.workers}
    rates = measure_top_rates(sites)
    for site, host, rate in zip(sites, hosts, rates, strict=True):
        report_latency(site)
        published = host.submit(publish_again, after=2)
        # A failed request raises, and so ends the benchmark.
        models = {model for _, model in load(site.port, site.requests, seconds=10, rate=rate / 2)}
        published.result()
        report(f"{site.label} snapshots that served, with no failure", len(models), "", at_least=2)
        grown = max(measure_private_megabytes(pid) - before[pid] for pid in site.workers)
        report(
            f"{site.label} private memory that serving adds to a process", grown, "MB", at_most=30
        )
    if len(sites) > 1:
        what = f"top rate at {sites[-1].label}, against {sites[0].label}"
        report(what, rates[-1] / rates[0], "×", at_least=0.67)


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:])) or [1, 10]
    with ExitStack() as stack:
        # Django can be set up only once in a process.
        hosts = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in sizes]
        for host in hosts:
            stack.callback(host.submit, close_site)
        opened = [host.submit(open_site, n).result() for host, n in zip(hosts, sizes, strict=True)]
        measure([site._replace(requests=cycle(site.requests)) for site in opened], hosts)
