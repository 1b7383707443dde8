"""Embedding stored uploads, and what is reported when that is not possible."""

from datetime import timedelta

import pytest
from django.utils import timezone

from recommender.encoders import IMAGE_ENCODER
from recommender.errors import DecodeError, EncoderError
from tagsite.catalog import derivation
from tagsite.embeddings import encoding, indexing, preparation, queries
from tagsite.embeddings.models import EncoderStatus, UploadEmbedding
from tagsite.suggestions import training_data
from tests.support.derivation import derive_pending_uploads


def get_state(user, resource):
    return user.get(f"/api/v1/resources/{resource['id']}/").json()["embedding"]


def test_an_upload_is_embedded_and_its_embedding_is_deleted_with_it(
    encoded_excerpts, owner, outsider, draw
):
    resource = owner.save(["red"], "a.png", draw("red"))
    assert (resource["embedding"], encoded_excerpts) == ("pending", [])
    derive_pending_uploads()
    assert (get_state(owner, resource), get_state(outsider, resource)) == ("ready", None)
    owner.delete(f"/api/v1/resources/{resource['id']}/")
    assert not UploadEmbedding.objects.exists()


def test_a_batch_yields_the_worker_after_each_time_slice(
    encoded_excerpts, owner, draw, monkeypatch
):
    monkeypatch.setattr(derivation, "TIME_SLICE_SECONDS", 0)
    batch = [owner.upload("a.png", draw(colour)).json() for colour in ("red", "blue")]
    assert derivation.derive_next_uploads(owner.account.taggers.get().pk)
    assert [get_state(owner, resource) for resource in batch] == ["ready", "pending"]


def test_identical_content_is_reused_for_its_owner_only(
    encoded_excerpts, owner, outsider, upload, draw
):
    assert [upload(owner, draw("red"))["embedding"] for _ in range(2)] == ["ready", "ready"]
    assert len(encoded_excerpts) == 1
    upload(outsider, draw("red"))
    assert len(encoded_excerpts) == 2


def test_earlier_uploads_and_outdated_embeddings_are_embedded_in_the_background(
    owner, collection, upload, draw, request
):
    resource = upload(owner, draw("red"), tags=["red"])
    assert resource["embedding"] == "unavailable"
    request.getfixturevalue("encoded_excerpts")
    for _ in ("missing", "outdated"):
        collection.refresh_from_db()
        assert get_state(owner, resource) == "pending"
        assert [indexing.embed_next_uploads() for _ in range(2)] == [True, False]
        assert get_state(owner, resource) == "ready"
        assert type(collection).objects.get().revision == collection.revision + 1
        UploadEmbedding.objects.update(encoder_id="retired-encoder")


def test_a_file_that_is_not_media_is_unavailable(
    encoded_excerpts, owner, upload, draw, monkeypatch
):
    def fail_to_decode(file):
        raise DecodeError

    monkeypatch.setattr(encoding, "embed_file", fail_to_decode)
    assert upload(owner, b"notes", "notes.txt")["embedding"] == "unavailable"
    assert upload(owner, draw("red"))["embedding"] == "unavailable"
    assert not indexing.embed_next_uploads()


def test_a_failing_file_is_retried_a_limited_number_of_times(
    encoded_excerpts, owner, upload, draw, monkeypatch
):
    monkeypatch.setattr(encoding, "embed_file", lambda file: 1 / 0)
    resource = upload(owner, draw("red"))
    for _ in range(queries.MAX_ATTEMPTS - 1):
        assert (get_state(owner, resource), indexing.embed_next_uploads()) == ("pending", False)
        UploadEmbedding.objects.update(attempted_at=timezone.now() - timedelta(hours=1))
        assert indexing.embed_next_uploads()
    assert get_state(owner, resource) == "unavailable"


def test_only_public_embeddings_are_trained_on(encoded_excerpts, owner, collection, upload, draw):
    upload(owner, draw("red"), tags=["red"])
    upload(owner, draw("blue"), tags=["blue"], private=True)
    [post] = training_data.load_public_posts(collection.pk)
    assert (post.tags, post.file.encoder_id) == (["red"], IMAGE_ENCODER.id)
    assert post.file.vector @ post.file.vector == pytest.approx(1, abs=1e-3)


def test_offline_everything_else_works_and_admin_says_why(
    worker, weather, superuser, upload, draw, monkeypatch, tmp_path
):
    def fail_download(*_):
        attempts.append(1)
        raise EncoderError("Could not download model.safetensors: no route to host")

    attempts = []
    monkeypatch.setenv("TAGSITE_ENCODER_CACHE", str(tmp_path))
    monkeypatch.setattr("recommender.encoders.checkpoint.Checkpoint.fetch_file", fail_download)
    assert preparation.get_download_megabytes() > 800
    assert "Waiting for a worker" in superuser.get("/admin/").text
    for _ in range(2):
        preparation.prepare_encoders()
    assert len(attempts) == EncoderStatus.objects.count()
    resource = upload(superuser, draw("red"), tags=["red"])
    assert resource["embedding"] == "unavailable"
    assert "storm" in superuser.get_suggested_tags("rain", resource=resource["id"])
    assert "no route to host" in superuser.get("/admin/").text


def test_admin_says_that_the_encoders_are_off(superuser):
    assert "Turned off by TAGSITE_ENCODERS" in superuser.get("/admin/").text
    assert preparation.get_download_megabytes() == 0
