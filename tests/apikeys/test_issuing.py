"""Making and revoking keys: on the command line, in admin, and on the account page."""

import re

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from tagsite.apikeys import keys
from tagsite.catalog.models import Key
from tests.support.operators import ORIGIN, create_key_client

TAGS = "/api/v1/tags/"


@pytest.mark.parametrize(
    ("written", "origin"),
    [
        ("HTTPS://Example.org:443/upload?a", "https://example.org"),
        ("http://localhost:8001/", "http://localhost:8001"),
        ("http://[::1]:81", "http://[::1]:81"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_an_origin_is_stored_as_browsers_send_it(written, origin):
    assert keys.validate_origin(written) == origin


@given(
    st.sampled_from(["", "http://", "https://a", "ftp://"]), st.text("aü*.:/[]@1 \0", max_size=8)
)
def test_any_text_is_refused_or_becomes_a_settled_origin(start, rest):
    try:
        origin = keys.validate_origin(start + rest)
    except ValidationError:
        return
    assert keys.validate_origin(origin) == origin
    assert origin.startswith("http")
    assert "*" not in origin


def test_the_command_prints_a_working_key_of_each_kind(photos, owner, command):
    def create(*options):
        return command("create_key", "--collection", "photos", *options)[0].strip()

    assert create_key_client(create("--origin", f"{ORIGIN}/"), HTTP_ORIGIN=ORIGIN).get_completions(
        "dr"
    )
    assert create_key_client(create()).get_suggested_tags("rain", user="u0")
    assert create_key_client(create("--user", "owner")).get(TAGS).status_code == 200
    with pytest.raises(CommandError, match=r"--origin: .*not an origin"):
        create("--origin", "example.org")
    photos.load(["snow"], source="second.csv")
    with pytest.raises(CommandError, match=r"--source: .*export.csv, second.csv"):
        create()
    assert keys.find_key(create("--source", "second.csv")).source_name == "second.csv"


def test_a_key_is_found_as_the_orm_would_load_it(photos, owner):
    def values(row):
        return row and [getattr(row, field.attname) for field in row._meta.concrete_fields]

    personal = keys.issue_key(Key(kind="personal", account=owner.account))
    for text in (photos.public_key, photos.secret_key, personal):
        found = keys.find_key(text)
        plain = Key.objects.get(kind=found.kind)
        assert (values(found), values(found.account)) == (values(plain), values(plain.account))


def test_admin_shows_a_secret_key_once_and_revokes_it(photos, superuser):
    def submit(address, **form):
        return superuser.post(f"/admin/catalog/key/{address}", form, format="multipart")

    issued = submit("add/", collection=photos.collection.pk, kind="secret")
    [text] = re.findall(r"tagsite_secret_\w{64}", issued.text)
    assert "no-store" in issued["Cache-Control"]
    change = f"{keys.find_key(text).pk}/change/"
    for address in ("key/", f"key/{change}", f"collection/{photos.collection.pk}/change/"):
        page = superuser.get(f"/admin/catalog/{address}").text
        assert text[:21] in page
        assert text not in page
    assert "needs an origin" in submit("add/", collection=photos.collection.pk, kind="public").text
    assert create_key_client(text).get(TAGS).status_code == 200
    submit(change, _revoke="")
    assert create_key_client(text).get(TAGS).status_code == 401


def test_admin_changes_a_keys_origins(photos, superuser):
    address = f"/admin/catalog/key/{keys.find_key(photos.public_key).pk}/change/"
    superuser.post(
        address, {"origins": "https://a.example/\r\nhttps://b.example"}, format="multipart"
    )
    assert keys.find_key(photos.public_key).origins == ["https://a.example", "https://b.example"]


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(owner, outsider):
    made = owner.post("/account/tokens/", {"name": "<b>laptop"}, format="multipart")
    [text] = re.findall(r"tagsite_personal_\w{48}", made.text)
    account_page = owner.get("/account/").text
    assert "&lt;b&gt;laptop" in account_page
    assert text not in account_page + str(Key.objects.values())
    revoke = f"/account/tokens/{Key.objects.get().pk}/revoke/"
    for person, status in ((outsider, 200), (owner, 401)):
        person.post(revoke)
        assert create_key_client(text).get(TAGS).status_code == status


@pytest.mark.parametrize(
    ("form_url", "action_url"),
    [("/account/", "/account/tokens/"), ("/admin/catalog/key/add/",) * 2],
)
def test_a_repeated_submission_creates_no_second_key(superuser, collection, form_url, action_url):
    def load_form():
        [nonce] = re.findall(r'name="nonce" value="(\w+)"', superuser.get(form_url).text)
        return {"nonce": nonce, "collection": collection.pk, "kind": "secret"}

    def submit_form(form):
        return superuser.post(action_url, form, format="multipart", follow=True).text

    form = load_form()
    [text] = re.findall(r"tagsite_[a-z]+_\w{48,}", submit_form(form))
    repeated_page = submit_form(form)
    assert "already created" in repeated_page
    assert text not in repeated_page
    assert Key.objects.get() == keys.find_key(text)
    submit_form(load_form())
    assert Key.objects.count() == 2
