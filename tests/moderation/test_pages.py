import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tagsite.catalog.models import Tag
from tagsite.moderation import tag_statistics
from tagsite.moderation.models import ChangeSet
from tagsite.moderation.queues import jobs
from tests.support.fixtures import Person

CHANGES = "/admin/moderation/changeset/"
LISTS = [
    f"/admin/moderation/{name}/" for name in ("newtag", "duplicate", "rejectionstats", "proposal")
]
PAGES = [
    "/admin/",
    "/admin/moderation/",
    "/admin/catalog/tag/",
    CHANGES,
    f"{CHANGES}rules/",
    *LISTS,
]


def test_a_tags_page_shows_its_evidence(weather, moderator, change):
    change(("merge", "roof", "rain"), ("suppress", "kick", "rain"))
    page = moderator.get_tag_page("rain")
    for part in ["5 public resources", "1970-01: 5", "storm 60%", "Item 4", "Alias: roof"]:
        assert part in page
    assert "kick is never suggested after rain" in page
    assert "An alias of rain" in moderator.get_tag_page("roof")


def test_queries_do_not_grow_with_a_tags_resources(moderator, given, change, monkeypatch):
    # The debounce is in the database cache, so its expiry would change the count.
    monkeypatch.setattr("tagsite.moderation.queues.jobs.REQUEST_DEBOUNCE_SECONDS", 3600)

    def queries():
        cache.clear()
        with CaptureQueriesContext(connection) as captured:
            moderator.get_tag_page("auto")
            moderator.rule("merge", "auto", "car")
            moderator.undo()
        return len(captured)

    given(*[["auto", "car"]] * 10)
    change(("keep", "auto"))
    few = queries()
    given(*[["auto", f"t{number % 50}"] for number in range(2500)])
    assert queries() == few


def test_a_sample_comes_close_to_the_whole(given, monkeypatch):
    given(*[["a", "b"], ["a"], ["b"], ["b"]] * 200)
    a, b = Tag.objects.order_by("key")
    assert tag_statistics.estimate_overlap(a, b) == (200, True)
    monkeypatch.setattr(tag_statistics, "SAMPLE_SIZE", 200)
    assert tag_statistics.estimate_overlap(a, b) == (pytest.approx(200, rel=0.25), False)
    assert tag_statistics.PostSample.from_tag(a).count_by_period()[-1].posts == pytest.approx(
        400, rel=0.25
    )


def test_nothing_withdrawn_or_private_is_shown(weather, moderator, owner, run_job, rebuild):
    resource = owner.save(["rain", "project-x", "project-xs"], title="Secret plan")
    rebuild()
    moderator.click("keep", "project-x")
    moderator.click("suppress", "project-x", "rain")
    moderator.click("dismiss", "project-xs", "rain")
    for name in jobs.JOBS:
        run_job(name)
    owner.change(resource, private=True)

    secret, rain = (Tag.objects.get(key=key).pk for key in ("project-x", "rain"))
    history = [each.get_absolute_url() for each in ChangeSet.objects.all()]
    moderator.read("/admin/")  # Takes the messages of the clicks.
    for address in [*PAGES, *history, f"/admin/catalog/tag/{rain}/change/"]:
        moderator.read(address)
        assert "project-x" not in moderator.html
        assert "Secret" not in moderator.html
    assert b"project" not in b"".join(moderator.get(f"{CHANGES}export/default/").streaming_content)
    assert "Nothing here" in moderator.read("/admin/catalog/tag/", q="project")
    assert "Nothing here" in moderator.read(CHANGES, q="project-x")
    assert "not in public use" in moderator.read(f"/admin/catalog/tag/{secret}/change/")
    assert "project-x" not in moderator.click("block", "project-x")


@pytest.mark.parametrize("rule", [("block", "X"), ("merge", "X", "rain"), ("rename", "rain", "X")])
def test_a_rule_does_not_tell_a_private_tag_from_an_unknown_one(moderator, owner, given, rule):
    given(["rain"])
    private = owner.save(["SECRET"], private=True)
    previews = [
        moderator.preview(*(part.replace("X", word) for part in rule)).replace(word, "X")
        for word in ("unknown", "secret")
    ]
    assert previews[0] == previews[1]
    moderator.confirm()
    assert "SECRET" not in moderator.read("/admin/catalog/tag/")
    assert "SECRET" not in moderator.undo()
    assert owner.get(f"/api/v1/resources/{private['id']}/").json()["tags"] == ["SECRET"]


def test_names_and_reasons_stay_text(moderator, given, run_job):
    given(["<b>x</b>", "{0}"], ["<b>x</b>s"])
    run_job("duplicates")
    moderator.rule("suppress", "<b>x</b>", "{0}", reason="<b>x</b>")
    assert "<b>x" not in moderator.html
    for address in [*PAGES, ChangeSet.objects.get().get_absolute_url()]:
        moderator.read(address)
        assert "<b>x" not in moderator.html
    assert "<b>x</b> is never suggested after {0}" in moderator.get_tag_page("<b>x</b>")
    assert "<b>x" not in moderator.html


def test_moderators_have_vocabulary_rights_only(weather, moderator):
    for model in ["accounts/user", "catalog/tagger", "catalog/post", "suggestions/recommender"]:
        assert moderator.get(f"/admin/{model}/").status_code == 403
    control = f"/admin/suggestions/recommender/{weather.recommender_id}/control/"
    assert moderator.post(control).status_code == 403


def test_other_staff_can_neither_look_nor_change(change, given):
    given(["rain"])
    made, staff = change(("keep", "rain")), Person("staff", is_staff=True)
    tag = f"/admin/catalog/tag/{Tag.objects.get().pk}/change/"
    assert "rain" not in staff.get("/admin/").text
    for address in [*PAGES[2:], tag, made.get_absolute_url(), f"{CHANGES}export/default/"]:
        assert staff.get(address).status_code == 403
    for address in [f"{CHANGES}click/", f"{CHANGES}confirm/", made.get_absolute_url()]:
        assert staff.post(address).status_code == 403


@pytest.mark.parametrize("fields", [{}, {"do": "block"}, {"do": "eat 1"}, {"do": "block x"}])
def test_a_garbled_form_is_a_bad_request(moderator, fields):
    for view in "click", "confirm":
        assert moderator.post(f"{CHANGES}{view}/", fields, format="multipart").status_code == 400
