import threading
import time
import uuid
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from tagsite.catalog.imports import importer
from tagsite.core import db
from tagsite.research import rollups
from tagsite.research.event_log import erasure, writer
from tagsite.research.models import DailyRollup, Event, Impression, Outcome, Tagging
from tagsite.web import services
from tests.support.fixtures import Person


def get_actions(rows):
    return {row["tag"]: (row["action"], row["kept"]) for row in rows}


def count_stored_rows():
    return sum(
        model.objects.count() for model in (Tagging, Impression, Event, Outcome, DailyRollup)
    )


def test_served_seen_accepted_and_rejected_are_distinguished(owner, tag_upload, export_rows):
    tag_upload(owner)
    assert get_actions(export_rows()) == {
        "storm": ("rejected", False),
        "thunder": ("accepted", True),
        "roof": ("ignored", False),
        "wind": ("unseen", False),
    }
    [outcome] = export_rows("taggings")
    assert (outcome["tags"], outcome["origins"]) == (["rain", "thunder"], ["typed", "suggested"])


def test_undone_removed_and_typed_are_separate_actions(owner, weather, open_form, export_rows):
    form = open_form(owner)
    form.request_suggestions("rain")
    form.send_event("seen", count=3)
    for kind, tag in [("accept", "storm"), ("undo", "storm"), ("accept", "thunder")]:
        form.send_event(kind, tag)
    form.send_event("removed", "thunder", list=None)
    form.send_event("typed", "roof")
    form.send_event("typed", "wind")
    form.save("rain", "roof", "wind")
    assert get_actions(export_rows()) == {
        "storm": ("ignored", False),
        "thunder": ("accepted", False),
        "roof": ("typed", True),
        "wind": ("unseen", True),
    }


def test_a_rejection_stands_when_the_tag_is_typed_later(owner, weather, open_form, export_rows):
    form = open_form(owner)
    form.request_suggestions("rain")
    form.send_event("reject", "storm")
    form.request_suggestions("rain", rejected=["storm"])
    form.send_event("typed", "storm")
    form.save("rain", "storm")
    assert get_actions(export_rows("tags"))["storm"] == ("rejected", True)


def test_a_tag_in_several_lists_counts_once_per_tagging(owner, weather, open_form, export_rows):
    form = open_form(owner)
    for _ in range(3):
        form.request_suggestions("rain")
        form.send_event("seen")
    form.send_event("accept", "storm")
    per_list = [row["action"] for row in export_rows() if row["tag"] == "storm"]
    assert per_list == ["ignored", "ignored", "accepted"]
    assert [row["action"] for row in export_rows("tags") if row["tag"] == "storm"] == ["accepted"]


def test_an_accept_that_arrives_twice_before_its_seen_event_is_one(
    owner, weather, open_form, export_rows
):
    form = open_form(owner)
    form.request_suggestions("rain")
    seen, accept = form.build_event("seen"), form.build_event("accept", "thunder")
    form.send_events(accept, accept)
    form.send_events(accept)
    form.send_events(seen)
    [row] = [row for row in export_rows() if row["action"] == "accepted"]
    assert (row["tag"], row["list"]) == ("thunder", form.response["id"])
    assert Event.objects.count() == 2


def test_an_undo_after_a_reload_follows_its_accept(owner, weather, open_form, export_rows):
    form = open_form(owner)
    form.request_suggestions("rain")
    form.send_event("undo", "storm", sequence=1, list=None, time="2026-01-01T10:05:00Z")
    form.send_event("accept", "storm", sequence=9, time="2026-01-01T10:00:00Z")
    assert get_actions(export_rows())["storm"] == ("ignored", None)


def test_copied_tags_are_not_acceptances(owner, tag_upload, open_form, export_rows):
    tag_upload(owner, "drizzle")
    for _ in range(2):
        copy = open_form(owner)
        copy.request_suggestions("rain")
        tags = ["rain", "thunder", "drizzle"]
        copy.save(*tags, origins=dict.fromkeys(tags, "copied"))
    assert [row["action"] for row in export_rows()].count("accepted") == 1
    counts = [
        (r["suggested_tags"], r["timed_tags"], r["new_tags"]) for r in export_rows("taggings")
    ]
    assert counts == [(1, 3, 1), (0, 0, 0), (0, 0, 0)]


def test_a_pause_counts_as_a_minute(owner, tag_upload, export_rows):
    tag_upload(owner)
    Impression.objects.update(served_at=F("served_at") - timedelta(hours=5))
    assert export_rows("taggings")[0]["seconds"] == 60


def test_an_empty_list_has_a_row(owner, weather, open_form, export_rows):
    open_form(owner).request_suggestions()
    assert [(row["position"], row["status"]) for row in export_rows()] == [(None, "open")]


def test_nothing_is_logged_without_consent(outsider, visitor, tag_upload):
    assert tag_upload(outsider).response["logged"] is False
    assert visitor.request_suggestions("rain", tagging=str(uuid.uuid4()))["suggestions"]
    assert count_stored_rows() == 0


def test_a_taggings_requests_and_events_are_limited(owner, weather, open_form, monkeypatch):
    monkeypatch.setattr(writer, "MAX_REQUESTS", 2)
    monkeypatch.setattr(writer, "MAX_EVENTS", 1)
    form = open_form(owner)
    form.request_suggestions("rain")
    form.send_event("seen")
    assert (
        "at most 1 events"
        in form.send_events(form.build_event("seen")).json()["refused"][0]["message"]
    )
    assert form.request_suggestions("rain")["suggestions"]
    form.save("rain")
    assert (Impression.objects.count(), Event.objects.count(), Outcome.objects.count()) == (1, 1, 1)


def test_an_opt_out_erases_only_that_tagger(owner, tag_upload, export_rows):
    other = Person("u1", has_research_consent=True)
    tag_upload(other)
    others_rows = export_rows()
    tag_upload(owner)
    rollups.refresh_rollups()
    writer.set_consent(owner.account, has_research_consent=False)
    assert export_rows() == others_rows
    assert set(DailyRollup.objects.values_list("tagger__account", flat=True)) == {other.account.pk}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("first", ["request", "opt_out"])
def test_an_opt_out_that_races_a_request_leaves_nothing(owner, collection, first):
    tagger = collection.taggers.create(account=owner.account)
    context = writer.TaggingContext(
        tagging_id=uuid.uuid4(), collection_id=collection.pk, tagger_id=tagger.pk
    )
    steps = {
        "request": lambda: writer.record_outcome(context, ["rain"], {}),
        "opt_out": lambda: writer.set_consent(owner.account, has_research_consent=False),
    }

    def run_in_thread(step):
        step()
        connection.close()

    with transaction.atomic():
        steps.pop(first)()
        second = threading.Thread(target=run_in_thread, args=steps.values())
        second.start()
        time.sleep(0.3)
        assert second.is_alive()
    second.join()
    assert count_stored_rows() == 0


def test_retention_deletes_old_days_only_when_it_is_set(owner, tag_upload, settings):
    old, new = tag_upload(owner), tag_upload(owner)
    Tagging.objects.filter(pk=old.id).update(started_at=timezone.now() - timedelta(days=32))
    rollups.refresh_rollups()
    erasure.apply_retention()
    assert Tagging.objects.count() == 2
    settings.LOG_RETENTION_DAYS = 30
    erasure.apply_retention()
    assert {str(each) for each in Event.objects.values_list("tagging", flat=True)} == {new.id}
    assert (Tagging.objects.count(), DailyRollup.objects.count()) == (1, 1)


def test_accounts_and_imports_can_be_deleted_with_a_log(
    owner, collection, tag_upload, create_experiment
):
    create_experiment("rank-p", "sim-p")
    tag_upload(owner)
    source = collection.sources.get()
    imported = source.tagger_set.first().pk
    context = writer.TaggingContext(
        tagging_id=uuid.uuid4(), collection_id=collection.pk, tagger_id=imported
    )
    writer.record_outcome(context, ["rain"], {})
    rollups.refresh_rollups()
    services.delete_account(owner.account)
    importer.remove_source(source)
    connection.check_constraints()
    assert list(Tagging.objects.values_list("tagger", flat=True)) == [imported]


def test_the_databases_statistics_keep_no_tag_of_the_log(owner, tag_upload):
    tag_upload(owner)
    tag_upload(owner)
    tables = [Impression._meta.db_table, Outcome._meta.db_table]
    db.execute(f"ANALYZE {', '.join(tables)}")
    statistics = db.fetch_column(
        "SELECT s::text FROM pg_stats s WHERE tablename = ANY(%(of)s)", of=tables
    )
    assert statistics
    assert not [row for row in statistics if "thunder" in row or "rain" in row]
