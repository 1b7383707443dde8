"""Requests from clients whose view of a resource or of their session is out of date."""

import uuid

import pytest
from django.test import Client

from tagsite.api import services as api_services
from tagsite.catalog import services
from tagsite.catalog.models import DiscardedUpload, Resource, Tag, Upload
from tagsite.web import services as web_services
from tagsite.web.views import resources as resource_pages


def get_error_code(response):
    [error] = response.json()["errors"]
    return error["code"]


def discard_upload(person, upload_id):
    assert person.delete(f"/api/v1/resources/?upload_id={upload_id}").status_code == 204


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"add_tags": ["d", "A"]}, ["a", "b", "c", "d"]),
        ({"remove_tags": ["B", "unknown"]}, ["a", "c"]),
        ({"remove_tags": ["a"], "add_tags": ["a"]}, ["b", "c", "a"]),
        ({"remove_tags": ["a", "b", "c"]}, []),
        ({"tags": ["d"]}, ["d"]),
    ],
)
def test_tag_edits_are_idempotent(owner, change, expected):
    resource = owner.save(["a", "b", "c"])
    assert [owner.change(resource, **change).json()["tags"] for _ in range(2)] == [expected] * 2


def test_a_tag_is_removed_by_its_name_before_a_merge(owner):
    owner.save(["rain"])
    resource = owner.save(["drizzle", "wind"])
    Tag.objects.filter(key="drizzle").update(alias_of=Tag.objects.get(key="rain"))
    assert owner.change(resource, remove_tags=["drizzle"]).json()["tags"] == ["wind"]


def test_rejections_are_edited_and_the_oldest_expire(owner, monkeypatch):
    monkeypatch.setattr(services, "MAX_REJECTED", 3)
    resource = owner.save([], rejected=["a", "b", "c"])
    response = owner.change(resource, remove_rejected=["C"], add_rejected=["d", "e"])
    assert response.json()["rejected"] == ["b", "d", "e"]


def test_ambiguous_and_oversized_edits_are_refused(owner):
    resource = owner.save([f"tag{index}" for index in range(500)])
    assert get_error_code(owner.change(resource, tags=[], add_tags=["a"])) == "invalid"
    assert get_error_code(owner.change(resource, add_tags=["a"])) == "max_length"


def test_a_discard_that_arrives_before_its_upload_leaves_nothing(owner, outsider):
    upload_id = uuid.uuid4()
    discard_upload(owner, upload_id)
    assert get_error_code(owner.upload(upload_id=upload_id)) == "discarded"
    assert not Upload.objects.exists()
    assert outsider.upload(upload_id=upload_id).status_code == 201


def test_a_discard_deletes_only_the_callers_draft(owner, outsider, settings):
    draft, saved = owner.upload().json(), owner.save(["rain"])
    discard_upload(outsider, draft["external_id"])
    discard_upload(owner, saved["external_id"])
    assert Resource.objects.count() == 2
    discard_upload(owner, draft["external_id"])
    assert Resource.objects.get().pk == saved["id"]
    web_services.delete_account(outsider.account)
    assert DiscardedUpload.objects.count() == 2
    settings.DRAFT_DAYS = -1
    api_services.expire_drafts()
    assert not DiscardedUpload.objects.exists()


def test_drafts_are_paged_and_edit_leads_to_the_right_page(owner, monkeypatch):
    monkeypatch.setattr(resource_pages, "DRAFTS_PER_PAGE", 2)
    drafts = [owner.upload(f"{name}.wav").json() for name in "abc"]
    state = owner.get(f"{drafts[2]['url']}edit/", follow=True).context["state"]
    assert [resource["title"] for resource in state["resources"]] == ["c.wav"]
    assert [draft["name"] for draft in state["otherDrafts"]] == ["a.wav", "b.wav"]


def test_a_stale_csrf_token_has_an_error_code_and_a_page(owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner.account)
    assert get_error_code(client.post("/api/v1/resources/")) == "csrf_failed"
    client.logout()
    response = client.post("/account/")
    assert response.status_code == 403
    assert "Sign in again" in response.text
    assert "CSRF" not in response.text
