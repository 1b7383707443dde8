"""Updates and removals while other connections write to the same collection."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from django.db import connection

from recommender import Folksonomy, Post
from tagsite.catalog import external, services, tag_counts
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Resource, Source, Tag, Tagger
from tagsite.core import db
from tagsite.moderation import changesets
from tagsite.moderation.change_validation import Change
from tagsite.moderation.models import Action

pytestmark = pytest.mark.django_db(transaction=True)

BEFORE = [["rain", "hail"], ["rain", "wind"], ["rain", "drizzle"], ["wind"]]
AFTER = [["rain", "drizzle", "snow"], ["rain", "wind"], ["wind"], ["wind"], ["rain", "drizzle"]]


def build_posts(tag_lists):
    return Folksonomy.from_posts(
        Post(f"u{n}", f"r{n}", n, None, tags) for n, tags in enumerate(tag_lists)
    )


def update(collection):
    posts = replace(build_posts(AFTER), private=np.arange(len(AFTER)) == 3)
    importer.import_posts(collection, posts, source_name="site")


def remove(collection):
    importer.remove_source(collection.sources.get(name="site"))


@pytest.fixture(autouse=True)
def _imported(collection, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_SIZE", 2)
    importer.import_posts(collection, build_posts(BEFORE), source_name="site")


@pytest.fixture
def elsewhere():
    """Starts work on another connection. It fails if it waits for a lock beyond `timeout`."""

    def run(work, timeout):
        with closing(connection):
            db.execute("SET lock_timeout = %(timeout)s", timeout=timeout)
            return work()

    with ThreadPoolExecutor() as pool:
        yield lambda work, timeout="1s": pool.submit(run, work, timeout)


def assert_exact():
    public = Assignment.objects.filter(post__resource__is_public=True).select_related("tag", "post")
    pairs = {(each.tag.alias_of_id or each.tag_id, each.post.resource_id) for each in public}
    for tag in Tag.objects.all():
        assert tag.uses == sum(tag_id == tag.pk for tag_id, _ in pairs), tag


@pytest.mark.parametrize("job", [update, remove])
def test_a_save_after_any_statement_but_the_last_few_does_not_wait(job, collection, elsewhere):
    # An update leaves r1 as it is, so its own site can go on saving it, even as a user it imports.
    author = external.ensure_tagger(collection.pk, "site" if job is update else "other", "u0")
    turns, under_lock, tidying = count(), [], []

    def save():
        external.save_resource(
            author, "r1", tags=[["rain", "storm"], ["wind"], ["rain"]][next(turns) % 3]
        )
        assert_exact()

    def save_after(execute, statement, *arguments):
        result = execute(statement, *arguments)
        if '"catalog_collection"' in statement and "FOR NO KEY UPDATE" in statement:
            under_lock.append(statement)
            connection.on_commit(lambda: under_lock.append("COMMIT"))
        elif under_lock and under_lock[-1] != "COMMIT":
            under_lock.append(statement)
        elif under_lock and (tidying or "SKIP LOCKED" in statement):
            tidying.append(statement)  # In short transactions, for which a save may wait.
        else:
            elsewhere(save).result()
        return result

    with connection.execute_wrapper(save_after):
        job(collection)

    assert next(turns) > 15
    assert_exact()
    assert not Tag.objects.filter(key="hail").exists()
    assert under_lock[-1] == "COMMIT"
    for slow in ["catalog_assignment", "catalog_post", "catalog_resource", "DELETE"]:
        assert slow not in "".join(under_lock)


@pytest.mark.parametrize("job", [update, remove])
@pytest.mark.parametrize(
    ("earlier", "meanwhile"),
    [
        ([], [(Action.MERGE, "drizzle", "rain")]),
        ([(Action.MERGE, "drizzle", "rain")], [(Action.SPLIT, "drizzle")]),
        ([(Action.MERGE, "drizzle", "rain")], [(Action.RENAME, "rain", "shower")]),
    ],
)
def test_moderation_between_counting_and_locking_leaves_counts_exact(
    job, earlier, meanwhile, collection, superuser, elsewhere, monkeypatch
):
    def moderate(changes):
        return changesets.apply_changes(
            collection.pk, [Change(*c) for c in changes], author=superuser.account
        )

    def compute_delta_then_moderate(collection_id, compute_delta=tag_counts.compute_count_delta):
        delta = compute_delta(collection_id)
        assert elsewhere(lambda: moderate(meanwhile)).result()
        return delta

    moderate(earlier)
    monkeypatch.setattr(tag_counts, "compute_count_delta", compute_delta_then_moderate)
    job(collection)
    assert_exact()


def test_a_deletion_during_an_update_in_another_order_deadlocks_nothing(collection, elsewhere):
    backwards = build_posts([["snow"]] * 4).take(np.arange(4)[::-1])
    deletions = []

    def delete_midway(share):
        if share > 0.5 and not deletions:
            deletions.append(
                elsewhere(lambda: services.delete_resources(Resource.objects.all()), "20s")
            )
            assert wait(deletions, timeout=0.5).not_done

    importer.import_posts(collection, backwards, source_name="site", progress=delete_midway)
    deletions[0].result()
    assert not Resource.objects.exists()
    assert_exact()


def test_a_removal_that_stops_while_tidying_is_finished_by_another(
    collection, command, rebuild, monkeypatch
):
    rebuild()
    with monkeypatch.context() as patch:
        patch.setattr(importer, "_delete_unused_rows", None)
        with pytest.raises(TypeError):
            remove(collection)
    assert not Resource.objects.exists()
    assert_exact()
    command("remove_import", "site")
    assert not any(model.objects.exists() for model in (Tag, Tagger, Source))
