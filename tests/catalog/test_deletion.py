"""Bulk deletion, which the database cascades."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction

from tagsite.catalog import external, services, tag_counts
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Post, Resource, Source, Spelling, Tag, Tagger, Upload
from tagsite.core import db as core_db
from tagsite.moderation import changesets
from tagsite.moderation.change_validation import Change
from tagsite.moderation.models import Action, ChangeAction, NewTag, Proposal
from tagsite.research.models import Tagging

DELETED_IN_BULK = [Resource, Post, Tagger, Tag]
TAGGING = "00000000-0000-4000-8000-000000000001"


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(importer, "BATCH_SIZE", 2)
    monkeypatch.setattr(services, "BATCH_SIZE", 2)


def get_verified_uses():
    counted = dict(Tag.objects.values_list("key", "uses"))
    tag_counts.recount_uses(Tag.objects.values_list("pk", flat=True))
    assert dict(Tag.objects.values_list("key", "uses")) == counted
    return counted


@pytest.fixture
def busy_site(given, owner, superuser, collection):
    """With an upload, a log, a moderator's history and a queue, all pointing into the catalog."""
    given(["rain", "roof"], ["rain"], ["drum"], ["wind", "rain"])
    owner.save(["rain", "storm"], tagging=TAGGING)
    resource, storm = Resource.objects.get(external_id="r1"), Tag.objects.get(key="storm")
    Proposal.objects.create(resource=resource, tag=storm)
    approval = Change(Action.APPROVE, "storm", resource_id=resource.pk)
    changesets.apply_changes(collection.pk, [approval], author=superuser.account)
    NewTag.objects.create(tag=Tag.objects.get(key="drum"), taggers=1)


def test_one_statement_deletes_resources_and_their_dependents(busy_site, django_assert_num_queries):
    with django_assert_num_queries(1):
        Resource.objects.all().delete()
    connection.check_constraints()
    for model in (Post, Assignment, Spelling, Upload, Proposal):
        assert not model.objects.exists()
    assert ChangeAction.objects.get().resource is None


def test_deleting_taggers_and_tags_cascades_to_the_log_and_the_queues(busy_site):
    Resource.objects.all().delete()
    assert Tagging.objects.exists()
    Tagger.objects.all().delete()
    Tag.objects.filter(key="drum").delete()
    connection.check_constraints()
    assert not Tagging.objects.exists()
    assert not NewTag.objects.exists()


def test_a_tag_in_use_cannot_be_deleted(busy_site):
    def delete_tag():
        Tag.objects.get(key="rain").delete()
        connection.check_constraints()

    with pytest.raises(IntegrityError), transaction.atomic():
        delete_tag()


def test_every_key_that_points_here_has_an_index(db):
    """Without one, each deleted row would cost a scan of the table that points at it."""
    leading = core_db.fetch_rows(
        """
        SELECT indrelid::regclass::text, attname
        FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
        """
    )
    keys = {
        (model._meta.db_table, field.column)
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if field.related_model in DELETED_IN_BULK
    }
    assert len(keys) > 20
    assert keys <= set(leading)


def test_removing_an_import_keeps_history_and_what_a_key_saved(busy_site, collection):
    external.save_resource(
        external.ensure_tagger(collection.pk, "given-0", "u0"), "r0", tags=["roof", "tin"]
    )
    external.save_resource(
        external.ensure_tagger(collection.pk, "given-0", "u9"), "r3", tags=["gale"]
    )

    assert importer.remove_source(Source.objects.get(name="given-0")) == 2

    kept = Assignment.objects.exclude(post__resource__source=None)
    assert set(kept.values_list("post__resource__external_id", "tag__key")) == {
        ("r0", "tin"),
        ("r3", "gale"),
    }
    assert set(Tagger.objects.values_list("external_id", flat=True)) == {"", "u0", "u9"}
    assert get_verified_uses() == {"rain": 1, "storm": 1, "tin": 1, "gale": 1}
    assert ChangeAction.objects.get().resource is None
    assert not Proposal.objects.exists()


def test_erasing_a_tagger_keeps_counts_exact_across_batches(collection):
    leaving, staying = (
        external.ensure_tagger(collection.pk, "site", user) for user in ("u1", "u2")
    )
    for number in range(7):
        external.save_resource(
            leaving, f"r{number}", tags=["rain", "own"], private=number in (0, 6)
        )
        if number < 3:
            external.save_resource(staying, f"r{number}", tags=["rain"])
    external.delete_tagger(leaving)
    assert get_verified_uses() == {"rain": 2}
    assert Resource.objects.count() == Post.objects.count() == 3
    collection.refresh_from_db()
    assert collection.unpublish_revision == collection.revision


@pytest.mark.django_db(transaction=True)
def test_a_save_during_a_removal_waits_and_deadlocks_nothing(given, collection):
    given(["rain"])
    source, saves = Source.objects.get(), []

    def save():
        with closing(connection), transaction.atomic():
            external.save_resource(
                external.ensure_tagger(collection.pk, source.name, "u0"), "r0", tags=["wind"]
            )

    def start_save_after_posts_are_deleted(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if sql.startswith('DELETE FROM "catalog_post"'):
            saves.append(pool.submit(save))
            wait(saves, timeout=0.5)
        return result

    with (
        ThreadPoolExecutor() as pool,
        connection.execute_wrapper(start_save_after_posts_are_deleted),
    ):
        assert importer.remove_source(source) == 1
    saves[0].result()
    assert get_verified_uses() == {"wind": 1}
