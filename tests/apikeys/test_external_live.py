"""A secret key's save while another connection removes the import or erases the user."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.db import connection

from tagsite.catalog.imports import importer
from tagsite.catalog.models import Post, Tagger
from tagsite.research.models import Tagging
from tests.support.operators import Operator

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def site():
    return Operator("site", ["rain"])


def interrupt(work, other, *, after):
    """Start `other` on a second connection after the first statement of `work` that matches.

    `work` goes on once `other` has ended, or waits for a lock.
    """
    started = []

    def run_other():
        with closing(connection):
            other()

    def is_waiting():
        return connection.connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    def start_afterwards(execute, statement, *arguments):
        result = execute(statement, *arguments)
        if not started and re.search(after, statement, re.DOTALL):
            started.append(pool.submit(run_other))
            while wait(started, timeout=0.01).not_done and not is_waiting():
                pass
        return result

    with ThreadPoolExecutor() as pool, connection.execute_wrapper(start_afterwards):
        work()
    [outcome] = started
    outcome.result()


def remove(site):
    importer.remove_source(site.collection.sources.get(name="export.csv"))


def erase(site):
    assert site.delete("users", user="u0") == 204


def posts():
    return list(
        Post.objects.values_list("tagger__external_id", "resource__external_id", "tag_keys")
    )


def intercept_first_read(table):
    """By the save itself. The query that identifies the caller comes before, and has a join."""
    return rf'^(?!.*CROSS JOIN).*FROM "?{table}'


@pytest.mark.parametrize(
    ("user", "resource", "table"),
    [
        ("u0", "r1", "catalog_tagger"),
        ("u1", "r1", "catalog_source"),
        ("u0", "r0", "catalog_resource"),
    ],
)
def test_a_removal_during_a_save_leaves_what_was_saved(site, user, resource, table):
    interrupt(
        lambda: site.save(resource, user=user, tags=["wind"]),
        lambda: remove(site),
        after=intercept_first_read(table),
    )
    assert posts() == [(user, resource, ["wind"])]


@pytest.mark.parametrize("table", ["catalog_tagger", "catalog_resource"])
@pytest.mark.parametrize("resource", ["r0", "r1"])
def test_an_erasure_during_a_save_erases_that_too(site, resource, table):
    interrupt(
        lambda: site.save(resource, user="u0", tags=["wind"]),
        lambda: erase(site),
        after=intercept_first_read(table),
    )
    assert not Tagger.objects.exists()
    assert not site.collection.tags.exists()
    assert site.read(resource).status_code == 404


@pytest.mark.parametrize(
    ("job", "table"),
    [(remove, "catalog_tagger"), (remove, "catalog_source"), (erase, "catalog_tagger")],
)
def test_a_save_makes_again_what_is_being_deleted(site, job, table):
    interrupt(
        lambda: job(site),
        lambda: site.save("r0", user="u0", tags=["wind"]),
        after=f'DELETE FROM "?{table}',
    )
    assert posts() == [("u0", "r0", ["wind"])]


def test_a_save_that_names_a_tagging_which_is_being_erased_logs_nothing(site):
    tagging = uuid.uuid4()
    site.page.request_suggestions("rain", tagging=tagging, user="u0")
    interrupt(
        lambda: erase(site),
        lambda: site.save("r1", user="u0", tags=["wind"], tagging=tagging),
        after='DELETE FROM "research_tagging"',
    )
    assert not Tagging.objects.exists()


def test_an_erasure_keeps_a_resource_that_someone_else_has_just_tagged(site):
    interrupt(
        lambda: site.save("r0", user="u1", tags=["wind"]),
        lambda: erase(site),
        after='UPDATE "catalog_resource"',
    )
    assert posts() == [("u1", "r0", ["wind"])]
