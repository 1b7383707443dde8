from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Collection, Tag
from tagsite.moderation import changesets, tag_state
from tagsite.moderation.models import ChangeSet, Edit
from tagsite.suggestions import training
from tagsite.suggestions.models import Recommender
from tagsite.web import services


def get_tags_on(person, resource):
    return person.get(f"/api/v1/resources/{resource['id']}/").json()["tags"]


def test_a_merge_is_previewed_counted_once_and_undone(moderator, owner, visitor):
    resources = [owner.save(tags) for tags in (["car"], ["auto"], ["car", "auto"])]
    moderator.rule("merge", "motor", "auto")
    preview = moderator.preview("merge", "auto", "car")
    assert "Resources affected 2 Already have both 1 Uses afterwards 3" in preview
    assert "Aliases carried over motor" in preview
    assert visitor.get_completions("") == {"auto": 2, "car": 2}

    assert "Done: Merge auto into car" in moderator.confirm(reason="the same thing")
    assert visitor.get_completions("") == visitor.get_completions("mot") == {"car": 3}
    assert [get_tags_on(visitor, each) for each in resources] == [["car"]] * 3
    auto, car = (Tag.objects.get(key=key).get_absolute_url() for key in ("auto", "car"))
    assert visitor.get(auto).url == car
    assert "the same thing" in moderator.read("/admin/moderation/changeset/", q="motor")

    moderator.undo()
    assert [get_tags_on(visitor, each) for each in resources] == [
        ["car"],
        ["auto"],
        ["car", "auto"],
    ]
    assert visitor.get_completions("mot") == {"auto": 2}


def test_undo_restores_what_was_written_after_an_uploaders_edit(moderator, owner):
    resource = owner.save(["car", "auto"])
    moderator.rule("merge", "auto", "car")
    owner.change(resource, tags=["red", "car"])
    moderator.undo()
    assert get_tags_on(owner, resource) == ["red", "car", "auto"]


def test_a_cycle_is_refused_and_shown(moderator, given):
    given(["a"], ["b"])
    moderator.rule("merge", "a", "b")
    assert "cycle: “b” → “a” → “b”" in moderator.preview("merge", "b", "a")
    moderator.rule("rename", "b", "a")
    assert Tag.objects.get(alias_of=None, uses=2).name == "a"


def test_an_old_spelling_resolves_on_import_and_typing(change, given, owner, visitor):
    change(("merge", "wh40k", "40k"))
    given(["wh40k"])
    assert owner.save(["WH40K"])["tags"] == ["40k"]
    assert visitor.get_completions("") == {"40k": 2}


def test_a_change_of_case_makes_no_new_tag(moderator, given, visitor):
    given(["berlin"])
    moderator.rule("rename", "berlin", "Berlin")
    assert (visitor.get_completions(""), Tag.objects.count()) == ({"Berlin": 1}, 1)
    moderator.undo()
    assert visitor.get_completions("") == {"berlin": 1}


def test_a_rename_survives_unpublishing_and_the_owners_spelling(moderator, owner, visitor):
    resource = owner.save(["berlin"])
    moderator.rule("rename", "berlin", "Berlin")
    owner.change(resource, private=True)
    owner.change(resource, private=False)
    owner.change(resource, tags=["BERLIN"])
    assert visitor.get_completions("") == {"Berlin": 1}
    moderator.undo()
    assert visitor.get_completions("") == {"berlin": 1}
    owner.change(resource, tags=["BERLIN"])
    assert visitor.get_completions("") == {"BERLIN": 1}
    moderator.undo()
    assert visitor.get_completions("") == {"Berlin": 1}


def test_the_migration_restores_overwritten_renames(change, moderator, owner, visitor):
    owner.save(["berlin", "paris"])
    berlin = change(("rename", "berlin", "Berlin"))
    change(("rename", "paris", "Paris"))
    moderator.undo()
    Edit.objects.filter(field="fixed_name").delete()
    Tag.objects.update(name=F("key"), fixed_name="")
    migration = import_module("tagsite.moderation.migrations.0002_fix_renamed_tags")
    renamed_models = {"Step": "ChangeAction"}  # by a later migration
    historical_apps = SimpleNamespace(
        get_model=lambda app, name: apps.get_model(app, renamed_models.get(name, name))
    )
    migration.fix_renamed_tags(historical_apps, None)
    assert visitor.get_completions("") == {"Berlin": 1, "paris": 1}
    moderator.undo(berlin)
    assert set(Tag.objects.values_list("name", "fixed_name")) == {("berlin", ""), ("paris", "")}


def test_a_rename_keeps_the_rule_and_never_merges(change, moderator, given):
    given(["misc"], ["other"])
    change(("unsuggest", "misc"), ("rename", "misc", "various"))
    assert Tag.objects.get(key="various", uses=1).state == Tag.State.UNSUGGESTED
    assert "Merge into it instead" in moderator.preview("rename", "other", "various")


@pytest.mark.parametrize(
    ("rule", "suggested"),
    [
        (("block", "storm"), ["thunder", "roof", "wind"]),
        (("unsuggest", "storm"), ["thunder", "roof", "wind"]),
        (("suppress", "storm", "rain"), ["thunder", "roof", "wind"]),
        (("suppress", "storm", "drum"), ["storm", "thunder", "roof", "wind"]),
        (("merge", "storm", "wind"), ["wind", "thunder", "roof"]),
        (("rename", "storm", "Gale"), ["Gale", "thunder", "roof", "wind"]),
        (("rename", "rain", "shower"), ["storm", "thunder", "roof", "wind"]),
    ],
)
def test_a_change_and_its_undo_reach_the_next_request(weather, moderator, visitor, rule, suggested):
    moderator.rule(*rule)
    assert visitor.get_suggested_tags("rain") == suggested
    moderator.undo()
    assert visitor.get_suggested_tags("rain") == ["storm", "thunder", "roof", "wind"]


def test_a_suppressed_pair_follows_renames_and_costs_no_query(weather, change, visitor):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            visitor.get_suggested_tags("rain")
        return len(captured)

    before = queries()
    change(("suppress", "storm", "rain"))
    assert queries() == before
    assert "storm" in visitor.get_suggested_tags("thunder", rejected=["rain"])
    change(("rename", "storm", "gale"), ("rename", "rain", "shower"))
    assert (
        visitor.get_suggested_tags("shower")
        == visitor.get_suggested_tags("rain")
        == ["thunder", "roof", "wind"]
    )
    change(("unsuppress", "gale", "shower"))
    assert "gale" in visitor.get_suggested_tags("shower")


def test_a_tag_can_be_blocked_before_anyone_uses_it(moderator, owner):
    moderator.rule("block", "The")
    refused = owner.change(owner.upload().json(), tags=["the", "rain"])
    assert refused.status_code == 400
    assert "Blocked" in moderator.get_tag_page("the")
    moderator.undo()
    assert owner.save(["the"])["tags"] == ["the"]


def test_unblocking_does_not_wait_for_the_schedule(
    weather, moderator, rebuild, visitor, collection, django_capture_on_commit_callbacks
):
    moderator.click("block", "storm")
    rebuild()
    Recommender.objects.update(rebuild_minutes=600)
    with django_capture_on_commit_callbacks(execute=True):
        moderator.undo()
    training.rebuild_recommender(training.get_live_recommender(collection))
    assert "storm" in visitor.get_suggested_tags("rain")


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ([("merge", "a", "b")], [("merge", "b", "c")]),
        ([("block", "a")], [("allow", "a"), ("block", "a")]),
        ([("merge", "a", "b"), ("split", "a")], [("merge", "c", "a")]),
        ([("merge", "a", "b"), ("split", "a")], [("merge", "b", "c")]),
    ],
)
def test_an_undo_waits_for_the_later_changes_in_its_way(change, moderator, given, first, later):
    given(["a"], ["b"], ["c"])
    blocked = [change(row) for row in first][-1]
    conflicts = [change(row) for row in later]
    assert f"Undo them first, the newest first. {conflicts[-1]}" in moderator.undo(blocked)
    for change_set in [*reversed(conflicts), blocked]:
        assert f"{change_set} is undone" in moderator.undo(change_set)
    assert "undone already, by moderator" in moderator.undo(blocked)


def test_doing_a_merge_again_never_makes_an_alias_of_an_alias(change, moderator, given):
    given(["a"], ["b"], ["x"])
    change(("merge", "x", "a"))
    split = change(("split", "x"))
    unmerged = changesets.undo_change_set(change(("merge", "a", "b")), author=moderator.account)
    rejoined = changesets.undo_change_set(split, author=moderator.account)
    assert f"newest first. {rejoined}" in moderator.undo(unmerged)


def test_many_merges_at_once_are_counted_like_one(change, given, visitor):
    given(*(tags for word in "abcdef" for tags in ([word], [f"{word}s"], [word, f"{word}s"])))
    change(*(("merge", f"{word}s", word) for word in "abcdef"), ("rename", "a", "Z"), ("keep", "z"))
    assert visitor.get_completions("") == dict.fromkeys("Zbcdef", 3)


def test_an_undo_can_be_undone(change, moderator, given):
    given(["a"], ["b"])
    change(("merge", "a", "b"))
    moderator.undo()
    moderator.undo()
    assert Tag.objects.get(key="b").uses == 2
    assert "Redo: Merge a into b" in moderator.read("/admin/")


def test_two_moderators_do_not_overwrite_each_other(moderator, colleague, given):
    given(["auto"], ["car"], ["motor"])
    seen = changesets.get_latest_id()
    moderator.preview("merge", "auto", "car")
    colleague.click("block", "car")
    assert "colleague changed the same tag" in moderator.confirm()
    assert "colleague changed the same tag" in moderator.click("unsuggest", "car", seen=seen)
    assert "Done" in moderator.click("unsuggest", "motor", seen=seen)
    assert Tag.objects.get(key="car", aliases=None).state == Tag.State.BLOCKED


@pytest.mark.django_db(transaction=True)
def test_of_two_opposite_merges_at_once_one_is_refused(change, given):
    given(["a"], ["b"])

    def attempt(names):
        try:
            return change(("merge", *names))
        except changesets.ChangeRejectedError:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(attempt, ["ab", "ba"])).count(None) == 1
    assert Tag.objects.get(alias_of=None).uses == 2


def test_a_failure_halfway_changes_nothing(change, given, monkeypatch):
    given(["a"], ["b"])
    monkeypatch.setattr(tag_state, "_write_aliases", None)
    with pytest.raises(TypeError):
        change(("block", "b"), ("merge", "a", "new"))
    assert list(Tag.objects.values_list("state", flat=True)) == ["allowed"] * 2
    assert not ChangeSet.objects.exists()


def test_collections_are_apart(change, given):
    other = Collection.objects.create(slug="other", name="Other")
    given(["a"], ["b"])
    given(["a"], ["b"], into=other)
    change(("merge", "a", "b"))
    assert not other.tags.exclude(alias_of=None).exists()


def test_history_outlives_its_author_and_the_import(
    change, given, moderator, colleague, collection
):
    given(["a", "b", "c"])
    made = change(("merge", "a", "b"), ("dismiss", "b", "c"), ("suppress", "c", "b"))
    services.delete_account(moderator.account)
    importer.remove_source(collection.sources.get())
    assert not Assignment.objects.exists()
    assert "By moderator" in colleague.read(made.get_absolute_url())
    assert "is undone" in colleague.undo(made)
