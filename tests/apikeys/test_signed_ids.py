import hashlib
import hmac
import time
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.host.serve import sign
from tagsite.apikeys import keys, signatures
from tagsite.research.models import Tagging
from tests.support.operators import Operator, get_error

SUGGEST = "/api/v1/suggestions/"


def sign_with(key, user, expires):
    digest = hmac.digest(key, f"{expires}\n{user}\n".encode(), "sha256")
    return {"user": user, "signature": f"{expires}.{digest.hex()}"}


@pytest.fixture
def personal(photos, rebuild):
    """The model answers from the user's and the resource's tags alone."""
    rebuild("mp-ur", of=photos.collection)
    photos.save("secret", user="u3", tags=["diary"], private=True)
    return photos


def test_a_signed_id_finds_its_imported_and_its_private_history(personal):
    assert set(personal.page.get_suggested_tags(**personal.signed("u3"))[:2]) == {"drum", "diary"}
    assert set(personal.server.get_suggested_tags(user="u3")[:2]) == {"drum", "diary"}


def test_unsigned_ids_change_no_answer(personal):
    def answer(**ids):
        return {
            **personal.page.request_suggestions(limit=20, tagging=uuid.uuid4(), **ids),
            "id": None,
        }

    guesses = [{"user": "u3"}, {"user": "nobody"}]
    guesses += [{"external_id": name} for name in ("r3", "secret", "nothing")]
    assert [answer(**guess) for guess in guesses] == [answer()] * len(guesses)
    assert personal.page.get_suggested_tags(**personal.signed("", "r3"))[0] == "drum"


def test_an_unsigned_id_never_joins_the_signed_users_log(photos):
    taggings = [uuid.uuid4() for _ in range(5)]
    claims = [photos.signed("u0"), {"user": "u0"}, {"user": "u0"}, {}, {}]
    for tagging, ids in zip(taggings, claims, strict=True):
        photos.page.request_suggestions("rain", tagging=tagging, **ids)
    signed, claimed, again, *nameless = (Tagging.objects.get(pk=pk).tagger for pk in taggings)
    assert (signed.posts.count(), claimed) == (1, again)
    assert len({signed, claimed, *nameless}) == 4
    assert photos.page.post(SUGGEST, {"user": "u0", "tagging": taggings[0]}).status_code == 403


def test_a_signature_holds_for_its_ids_its_time_and_its_key(photos):
    key, now = photos.secret_key.encode(), int(time.time())

    def refusal(ids):
        return get_error(photos.page.post(SUGGEST, ids))

    good = photos.signed("u0")
    assert refusal(sign_with(key, "u0", now - 1)) == (400, "expired")
    for bad in (
        {**good, "user": "u1"},
        {**good, "external_id": "r1"},
        {**good, "signature": "x"},
        sign_with(key, "u0", now * 1000),
        sign_with(photos.public_key.encode(), "u0", now + 60),
        {"user": "u0", "signature": sign(photos.issue("secret", source_name="other"), "u0")},
    ):
        assert refusal(bad) == (400, "invalid")
    keys.revoke_keys(photos.collection.keys.filter(kind="secret"))
    assert refusal(good) == (400, "invalid")


def test_nothing_in_the_database_can_sign(photos):
    row = photos.collection.keys.filter(kind="secret").values().get()
    stored = [str(value).encode() for value in row.values()]
    stored += [bytes(row["sealed_signing_key"]), bytes.fromhex(row["digest"])]
    signing_key = hashlib.sha256(photos.secret_key.encode()).digest()

    def signs(key):
        ids = sign_with(key, "u0", int(time.time()) + 60)
        return photos.page.post(SUGGEST, ids).status_code == 200

    assert signs(signing_key)
    assert not any(map(signs, stored))
    assert photos.secret_key[-32:] not in str(row)
    assert signing_key.hex() not in str(row)


def test_keys_made_before_the_import_find_it(rebuild):
    operator = Operator("early")
    operator.page.request_suggestions(tagging=uuid.uuid4(), user="u1")
    operator.load(["rain"], ["drum"])
    rebuild("mp-ur", of=operator.collection)
    assert operator.page.get_suggested_tags(**operator.signed("u1"))[0] == "drum"


@given(st.text(max_size=20), st.text(max_size=20), st.text(min_size=65, max_size=80))
def test_a_sealed_key_checks_what_plain_hmac_signs(user, resource, secret):
    sealed = [(signatures.encrypt_signing_key(secret, "digest"), "digest")]
    signatures.verify_signature(sign(secret, user, resource), user, resource, sealed)
    with pytest.raises(Exception, match="No secret key"):
        signatures.verify_signature(sign(secret, user, resource), f"{user}x", resource, sealed)
