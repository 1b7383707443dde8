"""The management commands, and the other jobs that grow with the data, at two sizes.

They are the paper's size and ten times that. Pass a multiple, such as 1, to run that alone.
"""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import cycle
from pathlib import Path

from benchmarks import site
from benchmarks.measure import report, seconds
from recommender import Folksonomy
from recommender.datasets import synthetic

SOURCE = "synthetic"
# The folksonomy's rows as PostgreSQL alone can give them: no pseudonyms, merges or blocks.
PLAIN_COPY = """
    COPY (
        SELECT tagger_id, resource_id, time, title, ARRAY(
            SELECT (SELECT name FROM catalog_tag WHERE id = tag_id)
            FROM catalog_assignment WHERE post_id = post.id ORDER BY position
        )
        FROM catalog_post post JOIN catalog_resource resource ON resource.id = resource_id
        WHERE is_public ORDER BY post.id
    ) TO STDOUT (FORMAT csv)
"""


def run(label: str, what: str, *arguments: object, home: Path | None = None) -> float:
    """Time the command line `what`, followed by arguments that are not worth printing."""
    taken, megabytes = site.time_command(*what.split(), *map(str, arguments), home=home)
    report(f"{label} {what} (peak {megabytes:.0f} MB)", taken, "s")
    return taken


def run_while_saving(label: str, what: str, *arguments: object, tags: Sequence[str]) -> None:
    """Meanwhile, someone saves a public resource of the same collection ten times a second."""
    from tagsite.catalog import external
    from tagsite.catalog.models import Collection

    author = external.ensure_tagger(
        Collection.objects.get(slug="default").pk, "other site", "saver"
    )
    turns, taken = cycle([tags[:3], tags[1:4]]), []
    with ThreadPoolExecutor() as pool:
        command = pool.submit(run, label, what, *arguments)
        while wait([command], timeout=0.1).not_done:
            taken.append(seconds(lambda: external.save_resource(author, "r1", tags=next(turns))))
    command.result()
    report(f"{label} the slowest of {len(taken):,} saves meanwhile", max(taken), "s", at_most=1)


def measure_quick_commands(posts: Folksonomy, home: Path, label: str) -> None:
    from tagsite.catalog.models import Collection

    run(label, "suggest", posts.tags[0])
    run(label, "create_key")
    run(label, "check")
    run(label, "migrate")
    run(label, "createsuperuser", "--noinput", "--username=admin", "--email=admin@example.org")
    run(label, "pack_extension", home / "extension")
    Collection.objects.create(slug="other", name="Other")
    run(label, "load_starter", "--collection", "other")
    run(label, "remove_import starter", "--collection", "other")


def measure_exports(home: Path, label: str) -> None:
    from django.db import connection

    def copy() -> None:
        with connection.cursor() as cursor, cursor.copy(PLAIN_COPY) as rows:
            deque(rows, maxlen=0)

    taken = run(label, "export_log --table folksonomy")
    report(f"{label} the same, against a plain COPY", taken / seconds(copy), "times")
    run(label, "export_log --table folksonomy --format jsonl")
    run(label, "export_log --table all")
    run(label, "backup", home / "backup.zip")
    run(label, "restore", home / "backup.zip", home=home / "restored")


def measure_studies(label: str) -> None:
    """With `rank-p` alone: the methods have benchmarks of their own."""
    from tagsite.research.models import Simulation

    sample = ["--protocol", "hide-tags", "--folds", 2, "--max-cases", 1000, "--workers", 1]
    run(label, "evaluate --collection default --methods rank-p", *sample)
    run(label, "simulate --methods rank-p,none")
    run(label, "replay_log rank-p", "--collection", Simulation.objects.get().collection.slug)
    run(label, "simulate --clean")


def measure_changes(posts: Folksonomy, home: Path, label: str) -> None:
    """Each leaves less than it found, so these come last."""
    from tagsite.catalog.models import Resource
    from tagsite.web import account_export, services

    changed = (
        post._replace(tags=post.tags[::-1]) if n % 10 == 0 else post for n, post in enumerate(posts)
    )
    site.write_json_lines(changed, home / "update.jsonl")
    update, tags = f"import_tags --source {SOURCE}", posts.tags[:4]
    run(label, f"{update} --dry-run", home / "update.jsonl")
    run_while_saving(label, update, home / "update.jsonl", tags=tags)

    account = site.convert_busiest_tagger_to_account(posts)
    uploads = f"{Resource.objects.filter(owner__account=account).count():,} uploads"
    taken = seconds(lambda: deque(account_export.stream_account_archive(account), maxlen=0))
    report(f"{label} downloading an account of {uploads}", taken, "s")
    report(f"{label} deleting it", seconds(lambda: services.delete_account(account)), "s")
    run_while_saving(label, "remove_import", SOURCE, tags=tags)


def measure(times: int) -> None:
    posts, label = synthetic.generate_paper_sized(times), f"{times}×"
    with site.use_temporary_site() as home:
        site.fill(posts)
        site.serve_rank_p()
        site.time_command("rebuild")
        measure_quick_commands(posts, home, label)
        measure_exports(home, label)
        measure_studies(label)
        measure_changes(posts, home, label)


if __name__ == "__main__":
    site.run_at_both_sizes(__spec__.name, measure)
