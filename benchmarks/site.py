"""A site for a benchmark to fill and throw away."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
import numpy as np
import psutil

from recommender import Folksonomy, Post
from tagsite.core import schema
from tagsite.local import database
from tagsite.local.supervisor import GUNICORN_OPTIONS
from tests.support.homes import use_temporary_home

# A child starts with its parent's peak, so a small go-between does the measuring.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def use_temporary_site() -> Iterator[Path]:
    """Set Django up on a new home, with a migrated database as durable as the real one.

    Enter it once in a process, and import models inside it. Yields the home.
    """
    with use_temporary_home() as home:
        django.setup()
        with database.ensure_available():
            schema.migrate()
            yield home


@contextmanager
def run_web_server(application: str, *options: str) -> Iterator[tuple[int, psutil.Process]]:
    """Run gunicorn as `make run` does, but for these options. Yields its port and its process."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = (f"--bind=fd://{listener.fileno()}", *GUNICORN_OPTIONS, *options)
        server = psutil.Popen(
            [sys.executable, "-m", "gunicorn", application, *options],
            pass_fds=[listener.fileno()],
            env={**os.environ, "TAGSITE_SIGNED_IN_RATE": "1000000"},
        )
        try:
            yield listener.getsockname()[1], server
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


def fill(posts: Folksonomy) -> None:
    """Import into the default collection quickly: the posts are sound, so keys go unchecked."""
    from tagsite.catalog.imports import importer
    from tagsite.catalog.models import Collection
    from tagsite.core import db

    db.execute("SET session_replication_role = replica")
    importer.import_posts(Collection.objects.get(), posts, source_name="synthetic")
    db.execute("RESET session_replication_role")
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")  # Or the disk would still be busy with this during the timing.


def serve_rank_p() -> None:
    """For the default collection. It builds quickly, so the time measured is the site's own."""
    from tagsite.catalog.models import Collection
    from tagsite.suggestions.models import Recommender

    Recommender.objects.update_or_create(
        collection=Collection.objects.get(slug="default"),
        is_live=True,
        defaults={"method": "rank-p"},
    )


def convert_busiest_tagger_to_account(posts: Folksonomy) -> Any:
    """Turn the posts of the busiest tagger into one account's uploads, and return the account."""
    from tagsite.accounts.models import User
    from tagsite.catalog.models import Resource, Tagger

    account = User.objects.create(username="owner")
    busiest = posts.users[int(np.bincount(posts.user_ids).argmax())]
    tagger = Tagger.objects.get(external_id=busiest)
    Tagger.objects.filter(pk=tagger.pk).update(account=account, source=None)
    Resource.objects.filter(posts__tagger=tagger).update(owner=tagger)
    return account


def write_json_lines(posts: Iterable[Post], file: Path) -> None:
    with file.open("w") as lines:
        lines.writelines(json.dumps(post._asdict()) + "\n" for post in posts)


def run_at_both_sizes(module: str, measure: Callable[[int], None]) -> None:
    """At the paper's size and ten times that, or at the multiple on the command line."""
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]))
    else:
        # Django can be set up only once in a process.
        for times in ("1", "10"):
            subprocess.run([sys.executable, "-m", module, times], check=True)


def time_command(*arguments: str, home: Path | None = None) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole `manage.py` process."""
    command = [sys.executable, "-c", PEAK_MEMORY, sys.executable, "manage.py", *arguments]
    environment = os.environ | ({"TAGSITE_HOME": str(home)} if home else {})
    started = time.perf_counter()
    kilobytes = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout
    return time.perf_counter() - started, int(kilobytes) / 1024
