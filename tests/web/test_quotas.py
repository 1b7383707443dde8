import io
import shutil
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.client import MULTIPART_CONTENT

from tagsite.catalog import quotas
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection, StorageQuota, Upload
from tagsite.web import upload_handlers
from tests.local.uploader import RESOURCES, form
from tests.support.fixtures import Person
from tests.support.media_samples import create_wav

MEGABYTE = 2**20
GIGABYTE = 2**30


def make_audio(size):
    return create_wav().ljust(size, b"\0")


def get_error(response):
    return response.status_code, response.json()["errors"][0]["code"]


def list_stored_files():
    return {path for path in Path(default_storage.location).rglob("*") if path.is_file()}


def post_body(person, body):
    """Return the response, and how many bytes of `body` the site read."""
    stream = io.BytesIO(body)
    response = person.generic("POST", RESOURCES, body, MULTIPART_CONTENT, **{"wsgi.input": stream})
    return response, stream.tell()


def set_free_space(monkeypatch, *free_sizes, total=100 * GIGABYTE):
    """Report each of `free_sizes` in turn, and then the last one again."""
    sizes = iter(free_sizes)
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda _: SimpleNamespace(total=total, free=next(sizes, free_sizes[-1])),
    )


def test_the_quota_is_exact_and_a_deletion_frees_it(owner, outsider):
    StorageQuota.objects.create(megabytes=1)
    draft = owner.upload(content=make_audio(MEGABYTE - 5000)).json()
    stored_files = list_stored_files()
    refusal = owner.upload(content=make_audio(5001))
    assert get_error(refusal) == (400, "quota_exceeded")
    assert "1019.1\xa0KB of your 1.0\xa0MB" in refusal.json()["errors"][0]["message"]
    assert list_stored_files() == stored_files
    assert owner.upload(content=make_audio(5000)).status_code == 201
    assert outsider.upload(content=make_audio(MEGABYTE)).status_code == 201
    owner.delete(f"{RESOURCES}{draft['id']}/")
    assert owner.upload(content=make_audio(5001)).status_code == 201


def test_admin_sets_the_default_and_one_accounts_quota(owner, outsider, superuser):
    assert "0\xa0bytes of your 50.0\xa0GB" in owner.get("/account/").text
    for account, megabytes, status in [("", 1, 302), (owner.account.pk, 3, 302), ("", 2, 200)]:
        fields = {"account": account, "megabytes": megabytes}
        response = superuser.post("/admin/catalog/storagequota/add/", fields, format="multipart")
        assert response.status_code == status
    assert owner.upload(content=make_audio(2 * MEGABYTE)).status_code == 201
    assert "2.0\xa0MB of your 3.0\xa0MB" in owner.get("/account/").text
    assert get_error(outsider.upload(content=make_audio(2 * MEGABYTE))) == (400, "quota_exceeded")


def test_a_retry_of_a_stored_upload_needs_no_room(owner):
    StorageQuota.objects.create(megabytes=1)
    fields = {"content": make_audio(MEGABYTE), "upload_id": uuid.uuid4()}
    assert owner.upload(**fields).json()["id"] == owner.upload(**fields).json()["id"]


@pytest.mark.django_db(transaction=True)
def test_concurrent_uploads_cannot_exceed_the_quota(monkeypatch):
    Collection.objects.get_or_create(slug=DEFAULT_COLLECTION)
    StorageQuota.objects.create(megabytes=1)
    owner = Person("owner")
    owner.upload()
    barrier = threading.Barrier(4, timeout=60)
    enforce_quota = quotas.enforce_quota

    def enforce_together(upload):
        barrier.wait()
        enforce_quota(upload)

    def upload_file(_):
        client = Person()
        client.cookies = owner.cookies
        try:
            return client.upload(content=make_audio(400_000)).status_code
        finally:
            connection.close()

    monkeypatch.setattr(quotas, "enforce_quota", enforce_together)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(upload_file, range(4))) == [201, 201, 400, 400]


def test_a_file_that_cannot_fit_is_refused_unread(owner):
    StorageQuota.objects.create(megabytes=1)
    response, read_size = post_body(owner, form(make_audio(5 * MEGABYTE)))
    assert get_error(response) == (400, "quota_exceeded")
    assert read_size < MEGABYTE


def test_an_anonymous_file_is_not_spooled(visitor, monkeypatch):
    monkeypatch.delattr(upload_handlers, "AccountSpoolFile")
    response, read_size = post_body(visitor, form(make_audio(5 * MEGABYTE)))
    assert (response.status_code, read_size) == (403, 0)
    assert (
        visitor.generic(
            "POST", "/accounts/login/", form(create_wav()), MULTIPART_CONTENT
        ).status_code
        == 200
    )


def test_unfinished_uploads_count_against_the_quota(owner):
    StorageQuota.objects.create(megabytes=10)
    prefix = f"account-{owner.account.pk}-"
    with upload_handlers.AccountSpoolFile(prefix, "other.wav", "audio/wav") as unfinished:
        unfinished.truncate(8 * MEGABYTE)
        assert get_error(owner.upload(content=make_audio(5 * MEGABYTE))) == (400, "quota_exceeded")
    assert owner.upload(content=make_audio(5 * MEGABYTE)).status_code == 201


@pytest.mark.parametrize(
    "free_sizes",
    [[5 * GIGABYTE + MEGABYTE], [50 * GIGABYTE] * 5 + [5 * GIGABYTE]],
    ids=["at the start", "while spooling"],
)
def test_uploads_leave_the_disks_reserve_free(owner, monkeypatch, free_sizes):
    set_free_space(monkeypatch, *free_sizes)
    response, read_size = post_body(owner, form(make_audio(5 * MEGABYTE)))
    assert get_error(response) == (503, "disk_full")
    assert read_size < MEGABYTE
    assert not Upload.objects.exists()


def test_a_small_disk_reserves_a_tenth(owner, monkeypatch):
    set_free_space(monkeypatch, GIGABYTE + MEGABYTE, total=10 * GIGABYTE)
    assert owner.upload().status_code == 201
    assert get_error(owner.upload(content=make_audio(2 * MEGABYTE))) == (503, "disk_full")
