"""Actions on a selection in My uploads."""

import io
import zipfile

import pytest

from tagsite.apikeys import keys
from tagsite.catalog.models import Key, Resource
from tagsite.web.views import bulk_actions
from tests.support.operators import create_key_client


def submit(client, operation, resources=(), query="", **fields):
    data = {"operation": operation, "id": [resource["id"] for resource in resources], **fields}
    return client.post(f"/mine/bulk/{query}", data, format="multipart", follow=True)


def get_values(client, name):
    results = client.get("/api/v1/resources/", {"mine": True}).json()["results"]
    return [resource[name] for resource in reversed(results)]


def test_tags_change_only_on_selected_own_uploads(owner, outsider):
    first, second, _ = (owner.save(["rain", name]) for name in "abc")
    theirs = outsider.save(["rain"])
    response = submit(owner, "add_tags", [first, second, theirs], bulk_tags='"x, y", a')
    assert "2 uploads were changed." in response.text
    submit(owner, "remove_tags", [first, theirs], bulk_tags="Rain")
    assert get_values(owner, "tags") == [["a", "x, y"], ["rain", "b", "x, y", "a"], ["rain", "c"]]
    assert get_values(outsider, "tags") == [["rain"]]


def test_all_matching_follows_the_search_and_has_a_limit(owner, monkeypatch):
    for tag in ["rain", "drum", "rain"]:
        owner.save([tag])
    owner.change(owner.upload().json(), tags=["rain"])
    monkeypatch.setattr(bulk_actions, "MAX_SELECTION_SIZE", 2)
    assert "at most 2 uploads" in submit(owner, "make_private", all_matching="on").text
    response = submit(owner, "make_private", query="?tags=rain", all_matching="on")
    assert response.redirect_chain == [("/mine/?tags=rain", 302)]
    assert get_values(owner, "private") == [True, False, True, False]


def test_publishing_shows_the_descriptions_first_and_respects_a_take_down(owner):
    resources = [owner.save([], description=f"Note {n}", private=True) for n in range(2)]
    Resource.objects.filter(pk=resources[0]["id"]).update(is_taken_down=True)
    assert "Note 1" in submit(owner, "make_public", resources).text
    assert get_values(owner, "private") == [True, True]
    response = submit(owner, "make_public", resources, confirmed="1")
    assert "1 upload was not changed. An administrator has taken this down" in response.text
    assert get_values(owner, "private") == [True, False]


def test_deleting_needs_confirmation(owner, outsider):
    selection, kept = [owner.save([]), owner.save([]), outsider.save([])], owner.save([])
    assert "Delete 2 uploads?" in submit(owner, "delete", selection).text
    assert Resource.objects.count() == 4
    submit(owner, "delete", selection, confirmed="1")
    assert set(Resource.objects.values_list("pk", flat=True)) == {kept["id"], selection[2]["id"]}


@pytest.mark.parametrize(
    ("fields", "expected"), [({}, ["a.wav"]), ({"sidecars": "on"}, ["a.wav", "a.wav.xmp"])]
)
def test_downloading_a_selection(owner, fields, expected):
    selected, _ = owner.save(["rain"], "a.wav"), owner.save([], "b.wav")
    content = b"".join(submit(owner, "download", [selected], **fields).streaming_content)
    assert zipfile.ZipFile(io.BytesIO(content)).namelist() == expected


def test_invalid_input_is_explained(owner):
    resource = owner.save(["rain"])
    assert "Enter a tag first." in submit(owner, "add_tags", [resource], bulk_tags=" , ").text
    assert "Select an upload first." in submit(owner, "make_private").text
    assert "The selection is not valid." in submit(owner, "delete", [{"id": "9" * 30}]).text


def test_only_the_owners_session_completes_private_tags(owner, outsider):
    def complete(client, **query):
        results = client.get("/api/v1/tags/", {"q": "pro", **query}).json()["results"]
        return [tag["name"] for tag in results]

    outsider.save(["PROJECT-X", "prototype"], private=True)
    owner.save(["Project-X"], private=True)
    owner.save(["protest"])
    token = create_key_client(keys.issue_key(Key(kind="personal", account=owner.account)))
    assert complete(owner, mine=True) == ["Project-X", "protest"]
    assert complete(owner) == complete(token, mine=True) == ["protest"]
