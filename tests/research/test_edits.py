"""Edits of saved resources in the dashboard's metrics, and in a log of schema 0001."""

import copy
import uuid

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tagsite.core import db
from tagsite.research import rollups
from tagsite.research.dashboard.report import DashboardReport
from tagsite.research.filters import LogFilter
from tagsite.research.models import DailyRollup, Event, Tagging


def start_edit(form, *tags, **fields):
    edit = copy.copy(form)
    edit.id = str(uuid.uuid4())
    edit.request_suggestions(*tags, **fields)
    return edit


def get_ratios(*names):
    """Return each metric's numerator and denominator, summed over the methods."""
    rollups.refresh_rollups()
    report = DashboardReport(LogFilter(), "method")
    return [
        (
            sum(r.sample.numerators.sum() for r in results),
            sum(r.sample.denominators.sum() for r in results),
        )
        for results in map(report.compute_results, names)
    ]


def test_edits_change_neither_tags_per_resource_nor_saved(
    owner, tag_upload, open_form, export_rows
):
    upload = tag_upload(owner, "drizzle")
    start_edit(upload, "rain").save("rain", "thunder", "drizzle", title="Retitled")
    start_edit(upload, "rain")
    start_edit(upload, "rain").save("rain", "thunder", "drizzle", "hail")
    assert get_ratios("tags_per_resource", "saved", "suggested") == [(3, 1), (1, 1), (1, 4)]
    assert [row["edit"] for row in export_rows("taggings")] == [False, True, True, True]

    open_form(owner).request_suggestions("rain")
    assert get_ratios("saved") == [(1, 2)]


def test_a_repeated_first_save_without_a_list_is_not_an_edit(owner, open_form):
    upload = open_form(owner)
    upload.save("rain")
    upload.save("rain")
    assert not Tagging.objects.get().is_edit


def test_a_tag_removed_and_accepted_again_is_in_neither_count(owner, tag_upload, export_rows):
    edit = start_edit(tag_upload(owner), "rain")
    edit.send_event("removed", "thunder", list=None)
    edit.send_event("accept", "thunder")
    edit.save("rain", "thunder")
    assert get_ratios("suggested") == [(1, 2)]
    row = export_rows("taggings")[1]
    assert (row["suggested_tags"], row["saved_tags"]) == (0, 0)


def test_an_edit_can_accept_a_previous_taggings_rejection(owner, tag_upload, export_rows):
    edit = start_edit(tag_upload(owner), "rain", "thunder", rejected=["storm"])
    edit.send_event("accept", "storm", list=None)
    assert (
        len(edit.send_events(edit.build_event("accept", "drum", list=None)).json()["refused"]) == 1
    )
    edit.save("rain", "thunder", "storm")
    assert Event.objects.get(tagging=edit.id).impression is None
    row = export_rows("taggings")[1]
    assert (row["suggested_tags"], row["saved_tags"]) == (1, 1)
    assert get_ratios("tag_accepted") == [(1, 3)]


def test_the_migration_infers_edits_and_corrects_stored_rollups(owner, tag_upload, open_form):
    upload = tag_upload(owner)
    start_edit(upload, "rain")
    start_edit(upload, "rain").save("rain", "thunder", "hail")
    open_form(owner).save("wind")
    open_form(owner).request_suggestions("rain")
    expected_edits = dict(Tagging.objects.values_list("pk", "is_edit"))
    expected_ratios = get_ratios("tags_per_resource", "saved")
    assert expected_ratios == [(3, 2), (2, 3)]

    db.execute("SET CONSTRAINTS ALL IMMEDIATE")  # ALTER TABLE fails with deferred checks.
    MigrationExecutor(connection).migrate([("research", "0001_initial")])
    [released_counts] = db.fetch_column("SELECT counts FROM research_summary ORDER BY id LIMIT 1")
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    assert (
        DailyRollup.objects.order_by("pk").first().counts == released_counts[:3] + released_counts
    )
    assert dict(Tagging.objects.values_list("pk", "is_edit")) == expected_edits
    assert get_ratios("tags_per_resource", "saved") == expected_ratios
