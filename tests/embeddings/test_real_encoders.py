"""Suggestions, similar items and search, with the real encoders and `blend`, on drawn shapes."""

import uuid

import pytest

from recommender import explanations
from recommender.encoders import IMAGE_ENCODER
from tagsite.catalog.models import Resource
from tagsite.embeddings import jobs, preparation
from tagsite.moderation.models import JobRun, Proposal
from tagsite.moderation.queues import proposals
from tagsite.suggestions import similarity
from tests.support import media_samples


@pytest.fixture(autouse=True)
def _prepare_encoders(worker):
    preparation.prepare_encoders()


def get_reasons(user, resource, **fields):
    response = user.request_suggestions(resource=resource["id"], limit=10, **fields)
    assert response["file_used"]
    return {item["tag"]: item["reason"] for item in response["suggestions"]}


def test_an_empty_site_suggests_subjects_and_learns_from_one_private_example(
    rebuild, owner, outsider, upload, draw, command
):
    rebuild("blend")
    draft, tagging = upload(owner, draw("red")), uuid.uuid4()
    subjects = get_reasons(owner, draft, tagging=tagging)
    assert subjects
    assert all(map(explanations.is_from_file, subjects.values()))
    owner.change(draft, tags=["Biscuit"], private=True, draft=False, tagging=tagging)

    similar_image = draw("red", margin=46)
    reason = get_reasons(owner, upload(owner, similar_image))["Biscuit"]
    assert explanations.SIMILAR_USER_IMAGES in reason
    assert "private" in reason
    assert "Biscuit" not in get_reasons(outsider, upload(outsider, similar_image))
    assert (
        upload(owner, media_samples.create_wav(seconds=1), "ZOOM0004.WAV")["embedding"] == "ready"
    )


def test_the_log_masks_suggestions_from_an_unpublished_file(
    given, rebuild, owner, upload, draw, command
):
    given(*[["red", "circle", "ball"]] * 3)
    rebuild("blend")
    reasons = get_reasons(owner, upload(owner, draw("red")), tagging=uuid.uuid4())
    public_tags = {
        tag for tag in ("red", "circle", "ball") if explanations.is_from_file(reasons.get(tag, ""))
    }
    assert public_tags
    exported, _ = command("export_log", "--format", "jsonl", "--table", "shown")
    assert "hidden:" in exported
    assert not [tag for tag in public_tags if f'"{tag}"' in exported]


def test_similar_items_and_search_respect_visibility(collection, owner, outsider, upload, draw):
    circle = upload(owner, draw("red"), tags=[])["id"]
    square = upload(owner, draw("blue", "rectangle"), tags=[])["id"]
    private = upload(owner, draw("red", margin=46), private=True)["id"]

    def find_similar(user):
        resource = Resource.objects.get(pk=circle)
        return [item.pk for item in similarity.find_similar_resources(resource, user.account.pk, 5)]

    def search(user, phrase, **options):
        results = similarity.search_images(collection.pk, phrase, user.account.pk, 5, **options)
        return [item.pk for item in results]

    assert find_similar(owner)[0] == private
    assert {private, circle}.isdisjoint(find_similar(outsider))
    assert set(search(owner, "red circle")[:2]) == {circle, private}
    assert private not in search(outsider, "red circle")
    assert search(outsider, "blue square")[0] == square
    assert search(outsider, "blue square", own_only=True) == search(owner, "giraffe") == []


def test_search_reports_a_disabled_encoder(collection, monkeypatch):
    assert IMAGE_ENCODER.is_prepared()
    monkeypatch.setenv("TAGSITE_ENCODERS", "off")
    with pytest.raises(jobs.EncoderUnavailableError):
        similarity.search_images(collection.pk, "red circle", None, 5)


def test_moderators_get_proposals_for_an_untagged_file(
    collection, rebuild, owner, outsider, superuser, upload, draw
):
    for margin, user in enumerate((owner, outsider, superuser), 38):
        upload(user, draw("red", margin=margin), tags=["circle", "red", "dot"])
        upload(user, draw("blue", "rectangle", margin), tags=["square", "blue", "tile"])
    untagged = upload(owner, draw("red", margin=46), tags=[])
    rebuild("blend")
    proposals.refresh_queue(JobRun(collection=collection))
    proposed = Proposal.objects.filter(resource=untagged["id"]).values_list("tag__key", flat=True)
    assert set() < set(proposed) <= {"circle", "red", "dot"}
