"""What each kind of key opens, and what it does not."""

import uuid

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tagsite.apikeys import keys
from tagsite.catalog.models import Key
from tagsite.research.models import Tagging
from tests.support.operators import ORIGIN, RESOURCES, Operator, create_key_client, get_error

TAGS = "/api/v1/tags/"
ALLOW = "Access-Control-Allow-Origin"


@pytest.fixture
def token(owner):
    return keys.issue_key(Key(kind="personal", account=owner.account))


def test_only_its_keys_open_a_closed_collection(photos, visitor, token):
    assert (
        photos.page.get_suggested_tags("rain")
        == photos.server.get_suggested_tags("rain")
        == ["storm", "thunder"]
    )
    for client in (visitor, create_key_client(token)):
        assert client.get(TAGS, {"collection": "photos"}).status_code == 404


def test_nothing_crosses_between_collections(photos, weather, rebuild):
    recipes = Operator("recipes", *[["rain", "soup"]] * 3)
    rebuild(of=recipes.collection)
    assert recipes.page.get_suggested_tags("rain") == ["soup"]
    assert recipes.page.get_completions("th") == {}
    for slug in ("photos", "default", "nowhere"):
        assert get_error(recipes.page.get(TAGS, {"collection": slug})) == (404, "not_found")
    refused = recipes.page.post("/api/v1/suggestions/", photos.signed("u0"))
    assert get_error(refused) == (400, "invalid")
    assert recipes.read("r3").status_code == 404
    assert (
        recipes.delete("resources", external_id="r0") == recipes.delete("users", user="u1") == 204
    )
    assert photos.page.get_completions("rain") == {"rain": 3}


@pytest.mark.parametrize("origin", [None, "null", "http://host.example", f"{ORIGIN}.other.example"])
def test_a_public_key_works_only_from_its_origins(photos, origin):
    page = create_key_client(photos.public_key, **{"HTTP_ORIGIN": origin} if origin else {})
    response = page.get(TAGS)
    assert (get_error(response), response[ALLOW]) == ((403, "wrong_origin"), "*")


def test_changes_to_a_key_apply_to_the_next_request(photos):
    assert photos.page.get(TAGS).status_code == 200
    photos.collection.keys.update(origins=["https://other.example"])
    assert get_error(photos.page.get(TAGS)) == (403, "wrong_origin")
    keys.revoke_keys(photos.collection.keys.all())
    assert get_error(photos.page.get(TAGS)) == get_error(photos.read("r0")) == (401, "bad_key")


def test_a_secret_key_is_refused_from_browsers_and_in_addresses(photos, visitor):
    for header in ({"HTTP_ORIGIN": ORIGIN}, {"HTTP_SEC_FETCH_SITE": "same-origin"}):
        response = create_key_client(photos.secret_key, **header).get(TAGS)
        assert get_error(response) == (403, "secret_key_in_browser")
    assert get_error(visitor.get(TAGS, {"key": photos.secret_key})) == (403, "key_in_address")


def test_only_a_secret_key_writes(photos, owner, visitor, token):
    for client in (photos.page, create_key_client(token), owner, visitor):
        assert client.put(RESOURCES, {"external_id": "r0", "tags": []}).status_code == 403
        assert client.delete("/api/v1/external/users/?user=u0").status_code == 403


def test_no_key_reaches_this_sites_resources(photos, owner, token):
    private = owner.save(["diary"], private=True)
    for client in (create_key_client(token), photos.page, photos.server):
        responses = [
            client.get("/api/v1/resources/?mine=1"),
            client.get(f"/api/v1/resources/{private['id']}/"),
            client.change(private, private=False),
            client.upload(),
        ]
        assert {get_error(response) for response in responses} == {(403, "wrong_kind_of_key")}
        assert client.post("/api/v1/suggestions/", {"resource": private["id"]}).status_code == 400


def test_a_token_exports_only_if_its_account_may(photos, owner, token):
    def statuses():
        return [
            client.get("/api/v1/exports/").status_code
            for client in (create_key_client(token), photos.server)
        ]

    assert statuses() == [403, 403]
    owner.account.user_permissions.add(Permission.objects.get(codename="add_export"))
    assert statuses() == [200, 403]


def test_a_token_follows_its_account(weather, owner, token):
    extension, account = create_key_client(token), owner.account
    assert extension.request_suggestions("rain", tagging=uuid.uuid4())["logged"]
    assert Tagging.objects.values_list("client", "tagger__account").get() == (
        "extension",
        account.pk,
    )
    account.has_research_consent = False
    account.save()
    assert not extension.request_suggestions("rain", tagging=uuid.uuid4())["logged"]
    account.is_active = False
    account.save()
    assert get_error(extension.get(TAGS)) == (401, "bad_key")


def test_other_pages_can_read_only_keyed_answers_of_three_addresses(photos, visitor):
    asking = {"HTTP_ORIGIN": ORIGIN, "HTTP_ACCESS_CONTROL_REQUEST_METHOD": "POST"}
    readable = [
        visitor.options("/api/v1/events/", **asking),
        visitor.get(TAGS, {"key": photos.public_key}, HTTP_ORIGIN=ORIGIN),
        visitor.get(TAGS, {"key": ""}, HTTP_ORIGIN=ORIGIN),
        photos.page.post("/api/v1/suggestions/", {"title": "a" * 3_000_000}),
    ]
    assert [response.status_code for response in readable] == [204, 200, 401, 413]
    for response in readable:
        assert response[ALLOW] == "*"
        assert "Access-Control-Allow-Credentials" not in response
    assert ALLOW not in visitor.get(TAGS, HTTP_ORIGIN=ORIGIN)
    assert ALLOW not in visitor.options(RESOURCES, **asking)
    assert ALLOW not in photos.page.get("/api/v1/resources/")


def test_one_visitor_cannot_use_up_a_public_key(photos, settings, monkeypatch):
    monkeypatch.setattr("tagsite.api.throttling.time.time", lambda: 1_800_000_010)
    settings.ANONYMOUS_REQUESTS_PER_MINUTE, settings.KEY_REQUESTS_PER_MINUTE = 2, 3
    statuses = [photos.page.get(TAGS, REMOTE_ADDR=f"127.0.0.{n}").status_code for n in "222234"]
    assert statuses == [200, 200, 429, 429, 200, 429]
    assert photos.server.get(TAGS).status_code == 200


def test_a_key_costs_no_more_queries_than_a_session(photos, weather, owner, token):
    def queries(client, **fields):
        tagging = uuid.uuid4()
        client.request_suggestions("rain", tagging=tagging, **fields)
        with CaptureQueriesContext(connection) as captured:
            assert client.request_suggestions("rain", tagging=tagging, **fields)["logged"]
        return len(captured)

    with_keys = [
        queries(create_key_client(token)),
        queries(photos.page),
        queries(photos.page, user="u0"),
        queries(photos.page, **photos.signed("u0", "r1")),
        queries(photos.server, user="u0"),
    ]
    assert max(with_keys) <= queries(owner)
