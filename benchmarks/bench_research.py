"""Exports, the dashboard and admin's pages on a synthetic log, at two sizes.

They are a million shown tags and ten times that. Pass a multiple, such as 1, to run that alone.
"""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from http.client import HTTPConnection
from typing import Any

import psutil

from benchmarks.measure import report, seconds
from benchmarks.site import run_at_both_sizes, run_web_server, use_temporary_site
from benchmarks.visits import list_admin_pages, visitor

ROWS = 1_000_000
LISTS_PER_TAGGING, LIST_LENGTH, DAYS, TAGS = 4, 20, 100, 5_000
TAGGINGS_PER_TAGGER = 25
REPEATS = 3
FIRST_DAY = date(2025, 1, 1)

# Taggers differ in activity and come back on many days, and each hour has its own snapshots, so
# there is almost one rollup for each tagging. Each impression has a seen event and a click.
FILL = """
    SET LOCAL session_replication_role = replica;
    SELECT setseed(0);
    INSERT INTO catalog_tag (collection_id, key, name, search, uses)
    SELECT %(collection)s, 'tag-' || n, 'tag-' || n, 'tag-' || n, 1
    FROM generate_series(0, %(tags)s + 2 * %(list_length)s) n;
    INSERT INTO catalog_tagger (id, collection_id, source_id, external_id)
    SELECT n, %(collection)s, %(source)s, n FROM generate_series(1, %(taggers)s) n;
    INSERT INTO catalog_resource
        (id, collection_id, source_id, external_id, title, title_words, is_private, is_draft)
    SELECT n, %(collection)s, %(source)s, n, '', '', false, false
    FROM generate_series(1, %(taggings)s) n;
    INSERT INTO research_tagging (
        id, collection_id, tagger_id, resource_id, experiment_id, arm_id,
        client, is_staff, is_simulated, started_at
    )
    SELECT md5(n::text)::uuid, %(collection)s, tagger, n, %(experiment)s,
        (%(arms)s)[1 + tagger %% 2],
        'page', false, false, %(start)s + (n - 1)::float / %(taggings)s * %(span)s
    FROM (
        SELECT n, 1 + floor(%(taggers)s * random() ^ 2)::int AS tagger
        FROM generate_series(1, %(taggings)s) n
    ) AS drawn;
    CREATE TEMPORARY TABLE ranking AS
    SELECT top, array_agg('tag-' || top + n) AS keys, array_agg(random()) AS scores,
        array_agg((top + n)::bigint) AS ids
    FROM generate_series(0, %(tags)s + %(list_length)s) top,
        generate_series(1, %(list_length)s) n GROUP BY top;
    CREATE UNIQUE INDEX ON ranking (top);
    INSERT INTO research_impression (
        id, tagging_id, served_at, input_keys, rejected_keys, method, snapshot_id, is_fallback,
        latency_ms, tag_ids, tag_keys, tag_names, scores, chosen_count
    )
    SELECT gen_random_uuid(), id, started_at + n * interval '5 s',
        ('{tag-1,tag-2,tag-3}'::text[])[:n], '{}', ('{rank-p,sim-p}'::text[])[1 + tagger_id %% 2],
        2 * (extract(epoch FROM started_at)::bigint / 3600) + tagger_id %% 2, false, 3,
        ids, keys, keys, scores, 5
    FROM research_tagging, generate_series(0, %(lists)s - 1) n, LATERAL (
        SELECT * FROM ranking WHERE top = resource_id %% %(tags)s + 4 * n OFFSET 0
    ) AS ranking;
    INSERT INTO research_event
        (id, tagging_id, sequence, impression_id, kind, key, seen_count, client_time)
    SELECT gen_random_uuid(), tagging_id, 2 * cardinality(input_keys) + n, id,
        CASE WHEN n = 0 THEN 'seen' WHEN random() < 0.7 THEN 'accept' ELSE 'reject' END,
        CASE n WHEN 0 THEN '' ELSE tag_keys[1 + floor(5 * random() ^ 2)] END,
        CASE n WHEN 0 THEN 5 + floor(6 * random()) END, served_at + n * interval '1 s'
    FROM research_impression, generate_series(0, 1) n;
    INSERT INTO research_outcome (tagging_id, saved_at, keys, names, origins, is_confirmed)
    SELECT tagging_id, served_at + interval '20 s', tag_keys[:4], tag_keys[:4],
        '{typed,suggested,suggested,typed}', true
    FROM research_impression WHERE input_keys = '{}' AND random() < 0.9;
"""


def measure(multiple: int) -> None:
    rows, label = multiple * ROWS, f"{multiple}×"
    with use_temporary_site():
        from django.db import connection
        from django.test import Client

        from tagsite.accounts.models import User
        from tagsite.research import rollups

        fill_log(rows)
        start_time = time.perf_counter()
        rollups.refresh_rollups()
        rate = rows / (time.perf_counter() - start_time)
        report(f"{label} rollups: counted from scratch", rate, "rows/s")
        connection.cursor().execute("VACUUM ANALYZE research_dailyrollup, research_tagging")
        report(
            f"{label} rollups: a refresh with nothing new", seconds(rollups.refresh_rollups), "s"
        )

        client = Client()
        client.force_login(account := User.objects.create_superuser("admin"))
        with run_web_server("tagsite.wsgi", "--workers=1", "--threads=1") as (port, process):
            server = Server(port, f"sessionid={client.cookies['sessionid'].value}", process)
            time_dashboard(server, rows)
            time_exports(server, rows // 10)
        time_pages(account, label)


def fill_log(rows: int) -> None:
    from django.db import transaction

    from tagsite.catalog.models import Collection
    from tagsite.core import db
    from tagsite.research.models import Experiment

    collection, span = Collection.objects.get(), timedelta(days=DAYS)
    start = datetime.combine(FIRST_DAY, datetime.min.time(), UTC)
    study = Experiment.objects.create(
        slug="study",
        collection=collection,
        launched_at=start,
        starts_at=start,
        ends_at=start + span,
    )
    taggings = rows // (LISTS_PER_TAGGING * LIST_LENGTH)
    with transaction.atomic():
        db.execute(
            FILL,
            collection=collection.pk,
            source=collection.sources.create(name="synthetic").pk,
            experiment=study.pk,
            arms=[study.arms.create(name=name, method=name).pk for name in ("rank-p", "sim-p")],
            taggings=taggings,
            taggers=taggings // TAGGINGS_PER_TAGGER,
            start=start,
            span=span,
            lists=LISTS_PER_TAGGING,
            list_length=LIST_LENGTH,
            tags=TAGS,
        )
    db.execute("ANALYZE")


class Server:
    def __init__(self, port: int, cookie: str, process: psutil.Process) -> None:
        self.port, self.cookie, self.process = port, cookie, process

    def get(self, url: str) -> Iterator[bytes]:
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", url, headers={"Cookie": self.cookie})
        response = connection.getresponse()
        assert response.status == 200, response.status
        yield from iter(lambda: response.read(2**20), b"")
        connection.close()

    def get_rss_megabytes(self) -> float:
        return self.process.children()[0].memory_info().rss / 2**20

    def get_cpu_seconds(self) -> float:
        """Return the CPU time of the worker and the database, which other load does not affect."""
        from tagsite.core import db

        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'"
        processes = [
            *self.process.children(),
            *(psutil.Process(pid) for (pid,) in db.fetch_rows(query)),
        ]
        # The postmaster's children include the parallel workers, which have exited by now.
        workers = sum(processes[-1].parent().cpu_times()[2:4])
        return workers + sum(sum(process.cpu_times()[:2]) for process in processes)


def time_dashboard(server: Server, rows: int) -> None:
    for by in ("arm", "method", "snapshot", "date"):
        url = f"/admin/research/dailyrollup/?experiment=study&by={by}"
        list(server.get(url))
        cpu = server.get_cpu_seconds()
        elapsed = seconds(lambda url=url: list(server.get(url)), REPEATS)
        description = f"dashboard on {rows:,} rows, by {by}"
        report(description, elapsed, "s", at_most=1)
        report(f"{description}: CPU", (server.get_cpu_seconds() - cpu) / REPEATS, "s")


def time_exports(server: Server, rows: int) -> None:
    from tagsite.research.models import Export

    last_day = FIRST_DAY + timedelta(days=DAYS // 10 - 1)
    for name, header_lines in [("csv", 1), ("jsonl", 0)]:
        digest, lines, memory = hashlib.sha256(), 0, []
        start_time, cpu = time.perf_counter(), server.get_cpu_seconds()
        for chunk in server.get(f"/api/v1/exports/?format={name}&until={last_day}"):
            digest.update(chunk)
            lines += chunk.count(b"\n")
            memory.append(server.get_rss_megabytes())
        elapsed, cpu = time.perf_counter() - start_time, server.get_cpu_seconds() - cpu
        [file] = Export.objects.latest("pk").manifest["files"].values()
        assert (lines - header_lines, digest.hexdigest()) == (rows, file["sha256"])
        description = f"export of {rows:,} rows over HTTP, {name}"
        report(description, elapsed, "s", at_most=15)
        report(f"{description}: CPU", cpu, "s")
        growth = max(memory) - max(memory[: len(memory) // 10 + 1])
        report(f"{description}: growth after a tenth", growth, "MB", at_most=20)


def time_pages(account: Any, label: str) -> None:
    from tagsite.catalog.models import Tagger
    from tagsite.research.event_log import erasure
    from tagsite.research.models import Experiment, Export, Replay

    study = Experiment.objects.get()
    Replay.objects.create(collection=study.collection, method="rank-p")
    draft = Experiment.objects.create(
        slug="draft", collection=study.collection, ends_at=datetime.now(UTC) + timedelta(days=1)
    )
    for name in ("rank-p", "sim-p"):
        draft.arms.create(name=name, method=name)
    names = ["tagging", "impression", "event", "outcome", "experiment", "export", "replay"]
    replay = {"method": "rank-p", "collection": study.collection.slug, "options": "{}"}
    forms = [
        ("launching", f"experiment/{draft.pk}/control/", {"launch": ""}),
        ("asking for a replay", "replay/add/", replay),
    ]
    with visitor(label, account, at_most=300) as researcher:
        researcher.open(list_admin_pages(account, *map("research.{}".format, names)))
        manifest = f"/api/v1/exports/{Export.objects.latest('pk').pk}/manifest/"
        researcher.open({"an export's manifest": [manifest] * REPEATS})
        researcher.warm_up(
            (description, f"/admin/research/{path}", form) for description, path, form in forms
        )

    busiest = Tagger.objects.filter(pk=1)
    description = (
        f"{label} erasing the busiest tagger's {busiest.get().taggings.count():,} taggings"
    )
    report(description, seconds(lambda: erasure.erase_taggers(busiest)), "s")


if __name__ == "__main__":
    run_at_both_sizes(__spec__.name, measure)
