"""A file that another site's server sends to `suggestions/`."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tagsite.catalog import stored_files
from tagsite.core import tasks
from tagsite.embeddings import jobs
from tagsite.embeddings.models import EmbeddingJob
from tests.support.operators import Operator, get_error

pytestmark = pytest.mark.django_db(transaction=True)  # Files are deleted on commit.


@pytest.fixture
def operator(rebuild):
    operator = Operator("photos", ["rain", "storm"], ["rain", "storm"])
    rebuild(of=operator.collection)
    return operator


def send_file(client, content):
    data = {"file": SimpleUploadedFile("a.png", content), "tags": ["rain"], "limit": 5}
    return client.post("/api/v1/suggestions/", data, format="multipart")


def is_nothing_kept():
    return not EmbeddingJob.objects.exists() and not [*stored_files.list_files(jobs.DIRECTORY)]


def test_only_a_secret_key_can_send_a_file_and_it_is_not_kept(
    encoded_excerpts, operator, owner, visitor, draw
):
    response = send_file(operator.server, draw("red")).json()
    assert (response["file_used"], response["suggestions"][0]["tag"]) == (True, "storm")
    assert get_error(send_file(operator.server, b"not media")) == (400, "invalid")
    for client in (operator.page, owner, visitor):
        assert get_error(send_file(client, draw("red"))) == (403, "wrong_kind_of_key")
    assert len(encoded_excerpts) == 1
    assert is_nothing_kept()


def test_without_a_worker_the_other_fields_still_give_suggestions(
    encoded_excerpts, operator, draw, monkeypatch
):
    monkeypatch.setattr(tasks, "send_task", lambda *_: None)
    monkeypatch.setattr(jobs, "FILE_TIMEOUT_SECONDS", 0.1)
    response = send_file(operator.server, draw("red")).json()
    assert (response["file_used"], response["suggestions"][0]["tag"]) == (False, "storm")
    assert is_nothing_kept()

    with monkeypatch.context() as patch:  # As if the web process were killed.
        patch.setattr(jobs, "_delete_jobs", lambda _: None)
        send_file(operator.server, draw("red"))
    assert not is_nothing_kept()
    EmbeddingJob.objects.update(created_at=timezone.now() - timedelta(hours=1))
    jobs.delete_abandoned_jobs()
    assert is_nothing_kept()
