import io
import random
import re
import uuid
from datetime import timedelta

import pandas as pd
import pytest
from django.contrib import admin
from django.db.models import F
from django.utils import timezone

from tagsite.catalog.models import Source, Tagger
from tagsite.research import experiments, rollups
from tagsite.research.dashboard.report import DashboardReport
from tagsite.research.filters import LogFilter
from tagsite.research.measures import COUNTS, METRICS
from tagsite.research.models import DailyRollup, Event, Experiment, Impression, Outcome, Tagging
from tests.research.conftest import DASHBOARD_URL, get_page_text

TAGS = ["rain", "thunder", "storm", "wind", "roof"]


def get_totals():
    rollups.refresh_rollups()
    rows = DailyRollup.objects.filter(is_readable=True).values_list("counts", flat=True)
    return dict(zip(COUNTS, map(sum, zip(*rows, strict=True)), strict=False))


@pytest.fixture
def create_study(collection, weather, create_experiment):
    """An ended experiment with a synthetic log, given each arm's taggers and rate of accepting."""

    def create_study(*arms):
        experiment = create_experiment(*["rank-p"] * len(arms), primary_measure="tag_accepted")
        rng, rows = random.Random(0), []
        for arm, (taggers, rate) in zip(experiment.arms.all(), arms, strict=True):
            for number in range(taggers):
                tagger = Tagger.objects.create(
                    collection=collection, source=Source.objects.get(), external_id=f"{arm}{number}"
                )
                for _ in range(rng.randint(1, 3)):
                    rows += build_synthetic_tagging(rng, tagger, arm, rate, weather.pk)
        for model in (Tagging, Impression, Event, Outcome):
            model.objects.bulk_create(row for row in rows if isinstance(row, model))
        Experiment.objects.update(ends_at=timezone.now())
        experiment.refresh_from_db()
        rollups.refresh_rollups()
        return experiment

    return create_study


def build_synthetic_tagging(rng, tagger, arm, rate, snapshot_id):
    start = timezone.now() - timedelta(days=rng.randint(1, 5))
    flags = {"client": "page", "is_staff": False, "is_simulated": False, "started_at": start}
    tagging = Tagging(
        uuid.uuid4(), tagger.collection_id, tagger.pk, experiment=arm.experiment, arm=arm, **flags
    )
    rows = [tagging]
    for number in range(rng.randint(1, 3)):
        keys = rng.sample(TAGS, rng.randint(0, 5))
        impression = Impression(
            *(uuid.uuid4(), tagging.pk, start + timedelta(seconds=number), [], []),
            *(arm.method, snapshot_id, rng.random() < 0.1, 1),
            *([None] * len(keys), keys, keys, [1] * len(keys), len(keys)),
        )
        events = [("seen", "", rng.randint(0, len(keys)))]
        for key in keys:
            kinds = ["accept"] * (rng.random() < rate) + rng.sample(["reject", "undo", "typed"], 1)
            events += [
                (kind, key, None) for kind in kinds if kind == "accept" or rng.random() < 0.2
            ]
        rows.append(impression)
        for kind, key, count in events:
            rows.append(Event(uuid.uuid4(), tagging.pk, len(rows), impression.pk, kind, key, count))
    if rng.random() < 0.8:
        keys = rng.sample(TAGS, rng.randint(1, 5))
        origins = rng.choices(["typed", "copied"], k=len(keys))
        saved_at = start + timedelta(seconds=rng.uniform(5, 100))
        rows.append(Outcome(tagging.pk, saved_at, keys, keys, origins, keys[3:], True))
    return rows


def test_an_export_in_pandas_gives_the_dashboards_figures(create_study, command, researcher):
    experiment = create_study((8, 0.2), (8, 0.4))

    def read_table(name):
        text = command("export_log", "--table", name, "--experiment", "study")[0]
        return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])

    shown, taggings = read_table("shown").dropna(subset="position"), read_table("taggings")
    sums = taggings.groupby("arm").sum(numeric_only=True)
    saved = (taggings.status == "saved").groupby(taggings.arm)
    expected = {
        "suggested": sums.suggested_tags / sums.saved_tags,
        "new_tags": sums.new_tags / sums.saved_tags,
        "seconds_per_tag": sums.seconds / sums.timed_tags,
        "tags_per_resource": sums.saved_tags / saved.sum(),
        "saved": saved.mean(),
    }
    for unit, rows in [("slot", shown), ("tag", read_table("tags"))]:
        seen = rows[rows.action != "unseen"]
        expected[f"{unit}_seen"] = rows.groupby("arm").seen.mean()
        expected[f"{unit}_kept"] = seen[seen.action == "accepted"].groupby("arm").kept.mean()
        for action in ("accepted", "rejected", "typed", "ignored"):
            expected[f"{unit}_{action}"] = (seen.action == action).groupby(seen.arm).mean()

    report = DashboardReport(LogFilter(experiment=experiment), "arm")
    for name in METRICS.keys() - {"preference"}:
        values = [result.estimate.value for result in report.compute_results(name)]
        assert values == pytest.approx(list(expected[name])), name
    seen = shown[(shown.action != "unseen") & (shown.arm == "a")]
    rates = (seen.action == "accepted").groupby(seen.position).mean().to_dict()
    assert {
        position: each.value for position, each in report.compute_position_series()[0][1].items()
    } == pytest.approx(rates)
    assert f"{expected['tag_accepted']['b']:.1%}" in get_page_text(
        researcher.get(DASHBOARD_URL, {"experiment": "study"})
    )


def test_a_planted_difference_wins_but_only_at_the_end(create_study, researcher):
    create_study((20, 0.1), (20, 0.1), (20, 0.7))
    page = get_page_text(researcher.get(DASHBOARD_URL, {"experiment": "study"}))
    assert "No difference was shown. b (rank-p) against a" in page
    assert "Winner: c (rank-p). c (rank-p) against a" in page
    assert "unbalanced" not in page
    for filters in [{"since": "2020-01-01"}, {"by": "method"}, {"by": "snapshot"}, {"by": "date"}]:
        assert "Winner" not in get_page_text(
            researcher.get(DASHBOARD_URL, {"experiment": "study", **filters})
        )
    Experiment.objects.update(ends_at=F("ends_at") + timedelta(days=1))
    assert "Winner" not in get_page_text(researcher.get(DASHBOARD_URL, {"experiment": "study"}))


def test_a_drafts_form_estimates_the_detectable_difference(
    create_study, create_experiment, researcher
):
    def get_form_text(**fields):
        slug = f"draft{Experiment.objects.count()}"
        draft = create_experiment("rank-p", "sim-p", slug=slug, launch=False, **fields)
        return get_page_text(researcher.get(f"/admin/research/experiment/{draft.pk}/change/"))

    def get_points(**fields):
        return float(re.search(r"A difference of about (\S+) points", get_form_text(**fields))[1])

    assert "Unknown: the log has fewer than 5 taggers" in get_form_text()
    create_study((20, 0.3), (20, 0.3))
    assert re.search(r"\d+ taggers from .* longer than the log", get_form_text())
    points = get_points()
    assert get_points(weights=[1, 9]) == pytest.approx(points * 5 / 3, abs=0.2)
    assert get_points(ends_at=timezone.now() + timedelta(days=1)) > points
    interleaving = {"design": "interleaving", "primary_measure": "preference"}
    assert re.search(r"A preference of about 6\d% for either arm", get_form_text(**interleaving))


def test_an_unbalanced_split_fallbacks_and_empty_lists_are_flagged(create_study, researcher):
    create_study((1, 0.2), (25, 0.2))
    page = get_page_text(researcher.get(DASHBOARD_URL, {"experiment": "study"}))
    assert "The split is unbalanced: 1 : 25 taggers" in page
    impressions = Impression.objects.filter(tagging__arm__name="b")
    for subset in (impressions.filter(is_fallback=True), impressions.filter(tag_keys=[])):
        assert f"{subset.count()} of {impressions.count()} lists in b" in page
    assert "Too few taggers to compare" in page


def test_the_dashboard_shows_exclusions_and_the_rollups_age(
    owner, superuser, researcher, tag_upload
):
    for person, fields in [(owner, {}), (owner, {"private": True}), (superuser, {})]:
        tag_upload(person, **fields)
    assert "not been refreshed yet. 3 taggings have changed" in get_page_text(
        researcher.get(DASHBOARD_URL)
    )
    page = get_page_text(researcher.post(DASHBOARD_URL, follow=True))
    assert "1 tagging. Left out: 1 by staff, 0 simulated, 1 of private" in page
    assert "Summaries were refreshed" in page
    assert "2 taggings. Left out: 0 by" in get_page_text(
        researcher.get(DASHBOARD_URL, {"staff": "include"})
    )
    assert "Write a date" in get_page_text(researcher.get(DASHBOARD_URL, {"since": "soon"}))


def test_duplicate_late_and_forged_events_do_not_change_the_counts(
    owner, superuser, weather, open_form
):
    form, other_form = open_form(owner), open_form(superuser)
    form.request_suggestions("rain")
    kinds = [("seen", None), ("accept", "roof"), ("undo", "roof"), ("accept", "storm")]
    events = [form.build_event(*each) for each in kinds]
    form.send_events(*events)
    form.save("rain", "storm")
    expected = get_totals()
    assert (expected["tag_seen"], expected["tag_accepted"], expected["tag_kept"]) == (4, 1, 1)

    Event.objects.all().delete()
    for event in reversed(events):
        form.send_events(event)
        get_totals()
    form.send_events(
        *events, form.build_event("accept", "storm"), form.build_event("seen", count=99)
    )
    forged = [
        form.build_event("accept", "drum"),
        form.build_event("reject", "wind", list=str(uuid.uuid4())),
    ]
    assert len(form.send_events(*forged).json()["refused"]) == 2
    other_form.id = form.id
    assert other_form.send_events(form.build_event("accept", "wind")).status_code == 403
    assert get_totals() == expected


def test_rollups_follow_changes_of_a_resources_privacy(owner, tag_upload):
    tag_upload(owner)
    form = tag_upload(owner)
    initial_totals = get_totals()
    owner.change(form.resource, private=True)
    assert (initial_totals["tag_accepted"], get_totals()["tag_accepted"]) == (2, 1)
    owner.change(form.resource, private=False)
    assert get_totals() == initial_totals


def test_an_event_during_a_refresh_is_counted_by_the_next(owner, tag_upload, monkeypatch):
    form, mark_counted = tag_upload(owner), rollups._mark_counted
    with monkeypatch.context() as patch:
        patch.setattr(
            rollups,
            "_mark_counted",
            lambda taggings: (form.send_event("seen"), mark_counted(taggings)),
        )
        assert get_totals()["entry_seen"] == 3
    assert get_totals()["entry_seen"] == 4


def test_small_batches_give_the_same_rollups(create_study, monkeypatch):
    create_study((5, 0.2), (5, 0.2))
    expected = get_totals()
    DailyRollup.objects.all().delete()
    Tagging.objects.update(rollup_state="pending")
    monkeypatch.setattr(rollups, "BATCH_SIZE", 3)
    assert get_totals() == expected


def test_a_researcher_sees_no_username_in_admin(
    researcher, superuser, owner, tag_upload, create_experiment
):
    tag_upload(owner)
    experiments.stop_experiment(study := create_experiment("rank-p", "sim-p"))
    superuser.account.username = "someone"
    superuser.account.save()
    list(superuser.get("/api/v1/exports/").streaming_content)
    rollups.refresh_rollups()
    pages = {}
    for model in admin.site._registry:
        url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        if (response := researcher.get(url)).status_code == 200:
            pages[model._meta.model_name] = response.text
    assert set(pages) == {"experiment", "export", "replay", "dailyrollup"}
    assert not re.search("someone|owner", "".join(pages.values()))
    assert researcher.get(f"/admin/research/experiment/{study.pk}/history/").status_code == 403
    assert "someone" in superuser.get("/admin/research/export/").text
