"""An operator's server keeping its collection in step, and the log that goes with it."""

import uuid

import pytest

from tagsite.catalog.models import Assignment, Resource, Tag, Tagger
from tagsite.research.models import Outcome, Tagging
from tagsite.suggestions import training_data
from tests.support.operators import RESOURCES, build_event, get_error


def choose(operator, **ids):
    """Accept thunder in the widget and submit the form. Returns the tagging's id."""
    tagging = uuid.uuid4()
    answer = operator.page.request_suggestions("rain", tagging=tagging, limit=20, **ids)
    outcome = {"tags": ["rain", "thunder"], "origins": {"thunder": "suggested"}}
    batch = {
        "tagging": tagging,
        "events": [build_event("accept", "thunder", answer)],
        "outcome": outcome,
    }
    receipt = operator.page.post("/api/v1/events/", {**batch, **ids}).json()
    assert receipt == {"logged": True, "refused": []}
    return tagging


@pytest.mark.parametrize("name", ["7", "https://host.example/a//b?c=1&d#e", " 写真 "])
def test_a_resource_is_saved_changed_and_deleted_by_its_own_id(photos, name):
    for _ in range(2):
        photos.save(name, user="u0", title="Fog", tags=["fog", "rain"])
    photos.save(name, user="new", tags=["fog", "Mist"])
    photos.save(name, title="Morning fog")
    assert photos.read(name).json() == {
        "external_id": name,
        "title": "Morning fog",
        "description": "",
        "private": False,
        "posts": [
            {"user": "u0", "tags": ["fog", "rain"]},
            {"user": "new", "tags": ["fog", "Mist"]},
        ],
    }
    assert photos.page.get_completions("fog") == {"fog": 1}
    photos.save(name, user="u0", tags=[])
    assert [post["user"] for post in photos.read(name).json()["posts"]] == ["new"]
    assert [photos.delete("resources", external_id=name) for _ in range(2)] == [204, 204]
    assert (photos.read(name).status_code, photos.page.get_completions("fog")) == (404, {})


def test_saves_train_the_model_unless_private_and_browsers_never_do(photos, rebuild):
    choose(photos, **photos.signed("u0", "r3"))
    assert len(training_data.load_public_posts(photos.collection.pk)) == 4
    for number in range(3):
        photos.save(f"new{number}", user=f"u{number}", tags=["fog", "mist"])
        photos.save(f"hidden{number}", user=f"u{number}", tags=["fog", "diary"], private=True)
    photos.save("hidden0", title="Still private")
    rebuild(of=photos.collection)
    assert (photos.page.get_suggested_tags("fog"), photos.page.get_completions("dia")) == (
        ["mist"],
        {},
    )


def test_a_refused_save_leaves_nothing(photos):
    Tag.objects.filter(key="storm").update(state="blocked")
    response = photos.server.put(RESOURCES, {"external_id": "x", "user": "y", "tags": ["storm"]})
    assert get_error(response) == (400, "blocked")
    assert get_error(photos.server.put(RESOURCES, {"external_id": 7})) == (400, "invalid")
    assert (Resource.objects.count(), Tagger.objects.count()) == (4, 4)


@pytest.mark.parametrize("who", ["signed", "unsigned", "nameless"])
def test_a_save_confirms_what_the_browser_reported(photos, who):
    ids = {"signed": photos.signed("u0"), "unsigned": {"user": "u0"}, "nameless": {}}[who]
    tagging = choose(photos, **ids)
    outcome = Outcome.objects.values_list("tagging__client", "keys", "origins", "is_confirmed")
    assert outcome.get() == ("embedded", ["rain", "thunder"], ["typed", "suggested"], False)
    photos.save("new", user="u0", tags=["thunder", "hail"], tagging=tagging)
    assert outcome.get() == ("embedded", ["thunder", "hail"], ["suggested", "typed"], True)
    assert Assignment.objects.get(origin="suggested").post.resource.external_id == "new"


def test_a_save_neither_starts_a_tagging_nor_ends_anothers(photos):
    photos.save("a", user="u0", tags=["fog"], tagging=uuid.uuid4())
    assert not Tagging.objects.exists()
    photos.save("b", user="u0", tags=["fog"], tagging=choose(photos, **photos.signed("u1")))
    assert not Outcome.objects.get().is_confirmed


def test_erasing_a_user_takes_their_log_and_tags_and_no_one_elses(photos):
    choose(photos, **photos.signed("u3"))
    choose(photos, user="u3")
    photos.save("new", user="u3", tags=["diary"], tagging=choose(photos))
    photos.save("r0", user="u3", tags=["rain", "puddle"])
    others = {choose(photos, **photos.signed("u0")), choose(photos, user="u0"), choose(photos)}

    assert [photos.delete("users", user="u3") for _ in range(2)] == [204, 204]
    assert set(Tagging.objects.values_list("pk", flat=True)) == others
    assert sorted(Resource.objects.values_list("external_id", flat=True)) == ["r0", "r1", "r2"]
    assert dict(Tag.objects.values_list("key", "uses")) == {"rain": 3, "thunder": 3, "storm": 3}
    assert Tagger.objects.count() == 5


def test_importing_again_does_not_revert_what_a_key_has_saved_since(photos):
    photos.save("r0", user="u0", tags=["fog"])
    photos.load(["snow"], ["hail"])
    assert [photos.read(r).json()["posts"][0]["tags"] for r in ("r0", "r1")] == [["fog"], ["hail"]]


def test_an_import_can_be_removed_and_brought_back_under_its_keys(photos, rebuild, command):
    photos.save("new", user="u0", tags=["fog"], tagging=choose(photos, **photos.signed("u0")))
    choose(photos)
    command("remove_import", "export.csv", "--collection", "photos")
    assert (Resource.objects.get().external_id, photos.page.get_suggested_tags("rain")) == (
        "new",
        [],
    )
    assert Tagging.objects.count() == 2
    photos.load(["snow"])
    assert photos.read("r0").json()["posts"] == [{"user": "u0", "tags": ["snow"]}]


def test_each_user_gets_their_own_spelling_of_a_private_tag(photos):
    for user, spelled in [("u1", "ProJect-X"), ("u2", "Project-X")]:
        saved = photos.save(f"of-{user}", user=user, tags=[spelled, "RAIN"], private=True)
        assert saved["posts"] == [{"user": user, "tags": [spelled, "rain"]}]


def test_a_save_over_the_users_own_post_is_logged_as_an_edit(photos):
    photos.save("r0", user="u0", tags=["rain", "hail"], tagging=choose(photos, user="u0"))
    photos.save("r0", user="new", tags=["rain"], tagging=choose(photos, user="new"))
    outcomes = Outcome.objects.order_by("saved_at").values_list("tagging__is_edit", "origins")
    assert list(outcomes) == [(True, ["earlier", "typed"]), (False, ["typed"])]
