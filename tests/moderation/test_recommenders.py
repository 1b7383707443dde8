from datetime import timedelta

import pytest
from django.utils import timezone

from recommender import METHODS
from tagsite.catalog.models import Collection
from tagsite.suggestions import tasks
from tagsite.suggestions.models import Recommender, Snapshot

RECOMMENDERS = "/admin/suggestions/recommender/"


@pytest.fixture
def check(collection, monkeypatch):
    """What beat sets off every minute."""
    monkeypatch.setattr(tasks.score_snapshot, "delay", tasks.score_snapshot)
    return lambda: tasks.rebuild_collection(collection.pk)


@pytest.fixture
def send(superuser):
    def send(address, **fields):
        response = superuser.post(RECOMMENDERS + address, fields, format="multipart", follow=True)
        assert response.status_code == 200
        return response.text

    return send


def test_a_new_collection_has_a_live_recommender_at_once(db):
    assert Collection.objects.create(slug="new", name="New").recommenders.get().is_live


def test_another_method_is_tried_and_made_live(
    weather, send, check, visitor, superuser, collection
):
    form = {"collection": collection.pk, "method": "sim-fix", "rebuild_minutes": 0}
    refusal = send("add/", **form, options='{"depth": 1}')
    assert "Bad option for sim-fix" in refusal
    assert all(f'value="{name}"' in refusal for name in METHODS)
    send("add/", **form, options='{"k": 1}')
    check()
    added = Recommender.objects.get(is_live=False)
    trial = superuser.get(f"{RECOMMENDERS}{added.pk}/change/", {"tags": "drum, x"})
    assert (trial.context["response"].method, "kick" in trial.text) == ("sim-fix", True)
    assert visitor.request_suggestions("rain")["method"] == "rank-p"
    send(f"{added.pk}/control/", make_live="")
    assert visitor.request_suggestions("rain")["method"] == "sim-fix"


def test_an_experiments_arm_keeps_its_method(weather, send):
    Recommender.objects.update(needed_until=timezone.now())
    send(f"{weather.recommender_id}/change/", method="gw", options='{"k": 1}', rebuild_minutes=5)
    arm = Recommender.objects.get()
    assert (arm.method, arm.options, arm.rebuild_minutes) == ("rank-p", {}, 5)


@pytest.mark.parametrize("release", ["rebuild now", "withdrawal"])
def test_a_rollback_holds_until_released(weather, rebuild, send, check, owner, release):
    resource = owner.save(["rain", "hail"])
    rebuild("gw")
    control = f"{weather.recommender_id}/control/"
    assert "held there" in send(control, roll_back=weather.pk)
    check()
    assert owner.request_suggestions("rain")["model"] == weather.pk
    if release == "withdrawal":
        owner.change(resource, private=True)
    else:
        send(control, rebuild="")
    check()
    answer = owner.request_suggestions("rain")
    assert (answer["model"] > weather.pk, answer["method"]) == (True, "rank-p")
    assert Recommender.objects.get(held_at=None, requested_at=None)


@pytest.mark.parametrize("rule", [("merge", "storm", "wind"), ("block", "storm")])
@pytest.mark.parametrize("is_snapshot_older", [False, True])
def test_an_undo_ends_a_hold_only_if_the_snapshot_lacks_the_tag(
    weather,
    rebuild,
    send,
    check,
    moderator,
    visitor,
    django_capture_on_commit_callbacks,
    rule,
    is_snapshot_older,
):
    moderator.rule(*rule)
    newer = rebuild()
    rebuild()
    control_url = f"{weather.recommender_id}/control/"
    send(control_url, roll_back=(weather if is_snapshot_older else newer).pk)
    with django_capture_on_commit_callbacks(execute=True):
        moderator.undo()
    check()
    assert visitor.get_suggested_tags("rain") == ["storm", "thunder", "roof", "wind"]
    assert (visitor.request_suggestions("rain")["model"] == weather.pk) == is_snapshot_older
    if not is_snapshot_older:
        assert "unblocked or unmerged" in send(control_url, roll_back=newer.pk)


def test_a_rollback_never_goes_to_before_a_withdrawal(weather, rebuild, send, owner):
    resource = owner.save(["rain", "hail"])
    before = rebuild()
    owner.change(resource, private=True)
    after = rebuild()
    page = send(f"{weather.recommender_id}/control/", roll_back=before.pk)
    assert "since been withdrawn" in page
    assert owner.request_suggestions("rain")["model"] == after.pk


def test_only_some_snapshots_are_scored(given, rebuild, check, superuser):
    given(*[["rain", "thunder"], ["drum", "kick"]] * 60)
    first = rebuild()
    check()
    rebuild()
    check()
    scores = Snapshot.objects.order_by("pk").values_list("score", "scored_posts")
    assert list(scores) == [(1.0, 12), (None, None)]
    assert "1.000 on 12" in superuser.get(f"{RECOMMENDERS}{first.recommender_id}/change/").text


def test_the_home_page_tells_stale_from_unchanged_from_failed(weather, superuser, check, rebuild):
    long_ago = timezone.now() - timedelta(days=1)
    Snapshot.objects.update(started_at=long_ago)
    Recommender.objects.update(checked_at=long_ago)
    assert "Stale" in superuser.get("/admin/").text
    check()
    assert "Up to date" in superuser.get("/admin/").text
    rebuild(unknown_option=1)
    assert "rebuild failed" in superuser.get("/admin/").text
    assert "Bad option" in superuser.get(f"{RECOMMENDERS}{weather.recommender_id}/change/").text
