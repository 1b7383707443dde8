import pytest
from django.core.management import CommandError

from tagsite.core import tasks as core_tasks
from tagsite.research import replay, tasks
from tagsite.research.models import Replay


def test_a_replay_is_fitted_only_on_earlier_posts(owner, collection, tag_upload):
    for _ in range(2):
        tag_upload(owner, "drizzle")
    first, second = replay.replay_impressions(Replay(collection=collection, method="rank-p"))
    assert first.case.relevant_tags == {"thunder", "drizzle"}
    assert first.replayed_tags == first.logged_tags == ["storm", "thunder", "roof", "wind"]
    assert "drizzle" in second.replayed_tags


def test_a_personal_method_sees_no_later_post(owner, collection, tag_upload, monkeypatch):
    monkeypatch.setattr(replay, "PERIOD_COUNT", 1)
    for tag in ("drizzle", "hail"):
        tag_upload(owner, tag)
    first, second = replay.replay_impressions(Replay(collection=collection, method="bll-ac"))
    assert {"drizzle", "hail"}.isdisjoint(first.replayed_tags)
    assert {"drizzle", "hail"}.intersection(second.replayed_tags) == {"drizzle"}


def test_the_report_gives_figures_and_its_bias(owner, tag_upload, command):
    assert "Nothing to replay" in command("replay_log", "sim-p")[0]
    tag_upload(owner, "drizzle")
    tag_upload(owner, private=True)
    report = " ".join(command("replay_log", "sim-p")[0].split())
    assert "Replayed 1 lists of 1 taggers" in report
    assert "(hits over tags still to come) as logged 0.500" in report
    assert "favours the method that was live" in report
    with pytest.raises(CommandError, match="--options: Bad option for sim-p"):
        command("replay_log", "sim-p", "--options", '{"x": 1}')


def test_a_researcher_replays_from_admin(
    researcher, owner, tag_upload, monkeypatch, django_capture_on_commit_callbacks
):
    tag_upload(owner)
    monkeypatch.setattr(core_tasks, "send_task", lambda name: tasks.app.tasks[name]())
    with django_capture_on_commit_callbacks(execute=True):
        fields = {"method": "sim-p", "collection": "default"}
        response = researcher.post("/admin/research/replay/add/", fields, format="multipart")
    assert "Replayed 1 lists" in researcher.get(response.url).text


def test_beat_finds_replays_whose_message_was_lost_and_a_failure_stops_no_other(
    collection, settings
):
    Replay.objects.create(collection=collection, method="rank-p", options=["not an object"])
    Replay.objects.create(collection=collection, method="sim-p")
    tasks.app.tasks[settings.CELERY_BEAT_SCHEDULE["run-replays"]["task"]]()
    failed, done = Replay.objects.order_by("pk")
    assert failed.report.startswith("TypeError")
    assert done.report.startswith("Nothing to replay")
