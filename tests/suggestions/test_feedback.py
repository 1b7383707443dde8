"""Rejections, muted tags and private posts: what one user's own actions do to their suggestions."""

import io
import zipfile

import pytest

from tagsite.catalog.models import Tag
from tagsite.suggestions import muting
from tagsite.suggestions.models import MutedTag
from tagsite.web import services

MUTED_TAGS = "/api/v1/muted-tags/"


def get_chosen(user, **fields):
    return [
        item["tag"]
        for item in user.request_suggestions("rain", **fields)["suggestions"]
        if item["chosen"]
    ]


def test_a_tag_rejected_three_times_is_not_chosen_until_it_is_used(weather, owner, outsider):
    for tags in (["wind"], [], ["roof"]):  # `outsider` has not consented to research.
        assert "storm" in get_chosen(outsider)
        outsider.save(tags, rejected=["Storm"])
    assert "storm" not in outsider.get_suggested_tags("rain", limit=None)
    assert get_chosen(outsider, limit=5)[0] == "thunder"
    assert "storm" in set(outsider.get_suggested_tags("rain")) - set(get_chosen(outsider, limit=20))
    assert "storm" in get_chosen(owner)

    outsider.save(["storm"])
    outsider.save(["wind"], rejected=["storm"])
    assert "storm" in get_chosen(outsider)


def test_a_muted_tag_is_never_suggested_until_that_is_undone(weather, owner, outsider):
    for _ in range(2):
        assert owner.post(MUTED_TAGS, {"tag": "Storm"}).status_code == 204
    assert owner.get(MUTED_TAGS).json() == {"results": ["Storm"]}
    assert "storm" not in owner.get_suggested_tags("rain", keywords=["storm"])
    assert "storm" in outsider.get_suggested_tags("rain")

    undo_url = f"/account/muted-tags/{MutedTag.objects.get().pk}/undo/"
    assert undo_url in owner.get("/account/").text
    outsider.post(undo_url)
    assert MutedTag.objects.exists()
    owner.post(undo_url)
    assert "storm" in owner.get_suggested_tags("rain")


def test_muting_follows_merges(weather, owner):
    owner.post(MUTED_TAGS, {"tag": "storm"})
    Tag.objects.filter(key="storm").update(alias_of=Tag.objects.get(key="thunder"))
    assert owner.get_suggested_tags("rain") == ["roof", "wind"]
    assert owner.delete(f"{MUTED_TAGS}?tag=STORM").status_code == 204
    assert "thunder" in owner.get_suggested_tags("rain")


@pytest.mark.parametrize(("tag", "code"), [(" ", "blank"), (5, "invalid"), ("b", "max_length")])
def test_an_invalid_mute_is_refused(owner, monkeypatch, tag, code):
    monkeypatch.setattr(muting, "MAX_MUTED_TAGS", 1)
    owner.post(MUTED_TAGS, {"tag": "a"})
    [error] = owner.post(MUTED_TAGS, {"tag": tag}).json()["errors"]
    assert (error["field"], error["code"]) == ("tag", code)


def test_muted_tags_are_exported_and_deleted_with_the_account(owner):
    owner.post(MUTED_TAGS, {"tag": "Storm"})
    archive = zipfile.ZipFile(io.BytesIO(b"".join(owner.get("/account/data/").streaming_content)))
    assert b"Storm" in archive.read("muted_tags.jsonl")
    services.delete_account(owner.account)
    assert not MutedTag.objects.exists()


def test_a_suggestion_from_private_posts_says_so(given, rebuild, owner):
    given(["rain", "wind"])
    rebuild("mp-ur")
    owner.save(["project-x", "rain"], private=True)
    owner.save(["rain"])
    reasons = {
        item["tag"]: item["reason"] for item in owner.request_suggestions(limit=5)["suggestions"]
    }
    assert "private" in reasons["project-x"]
    assert "private" not in reasons["rain"]
