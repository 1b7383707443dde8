import errno
import uuid

import pytest
from django.core.files.storage import FileSystemStorage

from tagsite.catalog.models import Resource
from tagsite.research.models import Outcome
from tests.support import media_samples
from tests.support.derivation import derive_pending_uploads
from tests.support.fixtures import Person


def get_error(response):
    [error] = response.json()["errors"]
    assert error.keys() == {"field", "code", "message"}
    return response.status_code, error["field"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"tags": "rain"}', (400, "tags")),
        ('{"tags": [7]}', (400, "tags.0")),
        ('{"tags": ["a", null]}', (400, "tags.1")),
        ('{"tags": ["a\\u0000b"]}', (400, "tags.0")),
        ('{"title": "a\\u0000b"}', (400, "title")),
        ('{"limit": 0}', (400, "limit")),
        ('{"tagging": "x"}', (400, "tagging")),
        ('{"collection": "other"}', (404, "collection")),
        ('{"tags": [' + '"a",' * 500 + '"a"]}', (400, "tags")),
        ("[]", (400, None)),
        ("{", (400, None)),
        ('{"tags": ["\\ud800"]}', (400, None)),
        ("[" * 100_000, (400, None)),
        ('{"x": ' + "[" * 30 + "]" * 30 + "}", (400, None)),
        (" " * 3_000_000, (413, None)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_have_one_shape_that_names_the_field(visitor, body, expected):
    response = visitor.post("/api/v1/suggestions/", body, content_type="application/json")
    assert get_error(response) == expected


def test_an_unknown_url_has_the_same_error_shape(visitor):
    assert get_error(visitor.get("/api/v1/nothing/")) == (404, None)


def test_the_rate_limit_is_per_client_and_ignores_forged_ip_addresses(
    visitor, owner, settings, monkeypatch
):
    monkeypatch.setattr("tagsite.api.throttling.time.time", lambda: 1_800_000_010)
    settings.ANONYMOUS_REQUESTS_PER_MINUTE = 2
    responses = [visitor.get("/api/v1/tags/", HTTP_X_FORWARDED_FOR=f"127.0.0.{n}") for n in "234"]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[-1]["Retry-After"] == "50"
    assert owner.get("/api/v1/tags/").status_code == 200


def test_a_session_needs_its_csrf_token(db):
    user = Person("owner")
    user.handler.enforce_csrf_checks = True
    assert get_error(user.upload()) == (403, None)


def test_an_upload_is_a_draft_with_the_files_metadata(owner):
    photo = media_samples.create_jpeg(keywords=["for_mom", "2024", "Nature|Birds"], title="A wren")
    draft = owner.upload("IMG_1.jpg", photo).json()
    assert (draft["draft"], draft["title"], draft["tags"]) == (True, "A wren", [])
    assert draft["file"]["keywords"][:2] == ["for_mom", "2024"]
    assert "Birds" in draft["file"]["keywords"]


def test_a_retried_upload_is_stored_once(owner, outsider):
    upload_id = uuid.uuid4()
    ids = [user.upload(upload_id=upload_id).json()["id"] for user in (owner, owner, outsider)]
    assert ids[0] == ids[1] != ids[2]


def test_a_bad_upload_stores_nothing(owner, visitor, settings, monkeypatch):
    assert visitor.upload().status_code in (401, 403)
    assert get_error(owner.upload("broken.jpg", media_samples.create_jpeg()[:200])) == (400, "file")
    assert get_error(owner.upload("empty.wav", b"")) == (400, "file")
    settings.MAX_UPLOAD_BYTES = 100_000
    assert get_error(owner.upload("large.bin", bytes(200_000))) == (413, None)

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", raise_disk_full)
    assert get_error(owner.upload("small.txt", b"text")) == (503, None)
    assert not Resource.objects.exists()


def test_an_audio_file_supports_range_requests(owner, visitor):
    url = owner.save([])["file"]["url"]
    derive_pending_uploads()
    response = visitor.get(url, HTTP_RANGE="bytes=8-11")
    assert (response.status_code, b"".join(response.streaming_content)) == (206, b"WAVE")


def test_rejections_are_stored_without_research_consent(outsider, visitor):
    resource = outsider.save(["rain"], rejected=["Storm"])
    assert resource["rejected"] == ["storm"]
    assert visitor.get(f"/api/v1/resources/{resource['id']}/").json()["rejected"] == []


def test_the_list_pages_through_everything_once(given, visitor):
    given(*[["rain"]] * 50)
    titles, url = [], "/api/v1/resources/?tag=rain"
    while url:
        page = visitor.get(url).json()
        titles += [resource["title"] for resource in page["results"]]
        url = page["next"]
    assert titles == [f"Item {number}" for number in reversed(range(50))]


def test_an_edits_outcome_distinguishes_new_tags_from_earlier_ones(owner):
    owner.change(owner.save(["rain"]), tags=["rain", "hail"], tagging=uuid.uuid4())
    outcome = Outcome.objects.get()
    assert (outcome.origins, outcome.new_keys) == (["earlier", "typed"], ["hail"])
