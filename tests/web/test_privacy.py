"""Private data is hidden from other users, in pages, the API and exports."""

import csv
import io
import json
import zipfile
from dataclasses import replace

import pytest
from django.utils import timezone
from PIL import ExifTags, Image

from recommender import Folksonomy, Post
from tagsite.api import services as api_services
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Resource, Tag
from tagsite.web import account_export
from tests.support import media_samples
from tests.support.derivation import derive_pending_uploads
from tests.support.fixtures import PASSWORD

TAGGING = "00000000-0000-4000-8000-000000000001"


def read_content(response):
    return b"".join(response.streaming_content)


@pytest.mark.parametrize("scenario", ["saved private", "draft", "made private", "deleted"])
def test_an_unpublished_resource_appears_on_no_page(
    weather,
    rebuild,
    owner,
    outsider,
    visitor,
    superuser,
    queued,
    scenario,
    django_capture_on_commit_callbacks,
):
    resource = owner.upload("secret.jpg", media_samples.create_jpeg()).json()
    derive_pending_uploads()
    resource = owner.get(f"/api/v1/resources/{resource['id']}/").json()
    fields = {"draft": scenario == "draft", "private": scenario == "saved private"}
    owner.change(
        resource,
        title="Secret plan",
        description="Secret notes",
        tags=["rain", "project-x"],
        **fields,
    )
    secret_tag, rain = (Tag.objects.get(key=key) for key in ("project-x", "rain"))
    rebuild()
    api_url = f"/api/v1/resources/{resource['id']}/"
    with django_capture_on_commit_callbacks(execute=True):
        if scenario == "made private":
            owner.change(resource, private=True)
        elif scenario == "deleted":
            owner.delete(api_url)
    assert len(queued) == (scenario in ("made private", "deleted"))

    own_urls = [api_url, resource["url"], resource["file"]["url"], resource["file"]["thumbnail"]]
    listings = ["/", "/tags/", "/search/?q=plan", "/search/?q=proj", rain.get_absolute_url()]
    listings += ["/api/v1/resources/", "/api/v1/resources/?mine=true", "/api/v1/tags/?q=projectz"]
    listings += [
        "/api/v1/resources/?tag=project-x",
        "/admin/catalog/resource/",
        "/admin/catalog/tag/",
    ]
    for other in (outsider, visitor, superuser):
        for url in [*own_urls, secret_tag.get_absolute_url()]:
            assert other.get(url).status_code == 404
        for url in listings:
            page = other.get(url, follow=True).text.lower()
            assert "secret" not in page
            assert "project-x" not in page
        assert other.get_completions("proj") == {}
        assert other.get_completions("rain") == {"rain": 5}
        assert "project-x" not in other.get_suggested_tags("rain")
        assert other.post("/api/v1/suggestions/", {"resource": resource["id"]}).status_code == 404
    if scenario != "deleted":
        assert all(owner.get(url).status_code == 200 for url in own_urls)


def test_only_the_owner_changes_a_public_resource(owner, outsider, visitor):
    resource = owner.save(["rain"])
    for other in (outsider, visitor):
        assert other.change(resource, tags=[]).status_code in (401, 403)
        assert other.delete(f"/api/v1/resources/{resource['id']}/").status_code in (401, 403)
        assert other.post(f"{resource['url']}delete/").status_code in (302, 404)
    assert visitor.get_completions("") == {"rain": 1}


def test_others_get_a_photo_without_its_gps_location(owner, visitor):
    photo = media_samples.create_jpeg(gps=True)
    url = owner.save([], "home.jpg", photo)["file"]["url"]
    derive_pending_uploads()

    def read_gps_location(data):
        return Image.open(io.BytesIO(data)).getexif().get_ifd(ExifTags.IFD.GPSInfo)

    assert read_content(owner.get(url)) == photo
    assert read_gps_location(photo)
    assert not read_gps_location(read_content(visitor.get(url)))


@pytest.mark.parametrize("name", ["page.html", "drawing.svg"])
def test_files_that_can_run_script_are_downloads(owner, name):
    script = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    response = owner.get(owner.save([], name, script)["file"]["url"])
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment")
    assert "sandbox" in response["Content-Security-Policy"]


def test_the_account_export_has_all_own_data_and_no_other(owner, outsider, weather):
    audio = media_samples.create_wav(title="Mine")
    resource = owner.save(["project-x"], "../ä b.wav", audio, private=True)
    owner.request_suggestions("rain", tagging=TAGGING)
    outsider.save(["theirs"])
    archive = zipfile.ZipFile(io.BytesIO(read_content(owner.get("/account/data/"))))
    assert archive.read(f"files/{resource['id']}-ä_b.wav") == audio
    assert b"project-x" in archive.read("tags.jsonl")
    assert b"thunder" in archive.read("log/lists.jsonl")
    assert not any(b"theirs" in archive.read(name) for name in archive.namelist())


def test_the_account_export_is_independent_of_the_batch_size(owner, monkeypatch):
    def read_lines():
        archive = zipfile.ZipFile(io.BytesIO(read_content(owner.get("/account/data/"))))
        return {name: sorted(archive.read(name).splitlines()) for name in archive.namelist()}

    for index in range(3):
        owner.save(["rain", f"take-{index}"])
    expected = read_lines()
    assert len(expected["tags.jsonl"]) == 6
    monkeypatch.setattr(account_export, "BATCH_SIZE", 2)
    assert read_lines() == expected


def test_deleting_an_account_deletes_its_data_and_no_other(owner, outsider, weather, command):
    owner.save(["rain", "project-x"], tagging=TAGGING)
    owner.upload()
    outsider.save(["rain"])
    assert owner.post("/account/delete/", {"password": "no"}, format="multipart").status_code == 200
    assert owner.post("/account/delete/", {"password": PASSWORD}, format="multipart").url == "/"
    assert Resource.objects.exclude(owner=None).get().owner.account == outsider.account
    assert outsider.get_completions("rain") == {"rain": 6}
    assert not Tag.objects.filter(key="project-x").exists()
    assert len(command("export_log", "--table", "taggings")[0].splitlines()) == 1


def test_drafts_are_kept_thirty_days(owner):
    ages = {
        owner.upload().json()["id"]: 29,
        owner.upload().json()["id"]: 31,
        owner.save([])["id"]: 99,
    }
    for pk, days in ages.items():
        Resource.objects.filter(pk=pk).update(changed_at=timezone.now() - timezone.timedelta(days))
    api_services.expire_drafts()
    assert sorted(ages[pk] for pk in Resource.objects.values_list("pk", flat=True)) == [29, 99]


def test_a_taken_down_resource_stays_private_until_restored(owner, superuser, visitor):
    resource = owner.save(["rain"])

    def run_admin_action(action):
        form = {"action": action, "_selected_action": resource["id"]}
        superuser.post("/admin/catalog/resource/", form, format="multipart")

    run_admin_action("take_down")
    assert owner.change(resource, private=False).json()["errors"][0]["code"] == "taken_down"
    assert visitor.get(resource["url"]).status_code == 404
    run_admin_action("restore")
    owner.change(resource, private=False)
    assert visitor.get_completions("") == {"rain": 1}


@pytest.mark.parametrize("prior_use", ["by nobody", "privately", "once in public", "by an import"])
@pytest.mark.parametrize("typed", ["project-x", "Project-X"])
def test_a_private_tag_keeps_the_users_spelling(
    owner, outsider, visitor, collection, prior_use, typed
):
    if prior_use == "by an import":
        posts = Folksonomy.from_posts([Post("u1", "r1", None, None, ["project-x"])])
        posts = replace(posts, private=~posts.private)
        importer.import_posts(collection, posts, source_name="a", spellings=["ProJect-X"])
    elif prior_use != "by nobody":
        theirs = owner.save(["ProJect-X"], private=prior_use == "privately")
        assert owner.change(theirs, private=True).json()["tags"] == ["ProJect-X"]

    draft = outsider.change(outsider.upload().json(), tags=[typed]).json()
    assert (draft["tags"], draft["origins"]) == ([typed], {typed: "typed"})
    assert typed in outsider.get("/upload/").text
    outsider.change(draft, draft=False, private=True)
    for url in ("/mine/", draft["url"], f"{draft['url']}edit/"):
        assert typed in outsider.get(url).text
    archive = zipfile.ZipFile(io.BytesIO(read_content(outsider.get("/account/data/"))))
    assert json.loads(archive.read("tags.jsonl"))["tag"] == typed

    assert outsider.change(draft, private=False).json()["tags"] == [typed]
    assert visitor.get_completions("proj") == {typed: 1}


def test_a_private_spelling_is_not_published_by_someone_else(owner, outsider, visitor, given):
    owner.save(["ProJect-X", "ProJect-Y"], private=True)
    outsider.save(["project-x"])
    given(["Project-Y"])
    assert visitor.get_completions("proj") == {"project-x": 1, "Project-Y": 1}


def test_a_private_tag_is_suggested_in_the_users_spelling(weather, rebuild, owner, outsider):
    unpublished = owner.save(["ProJect-X"])
    owner.change(unpublished, private=True)
    outsider.save(["Project-x"], private=True)
    rebuild("mp-ur")
    assert outsider.get_suggested_tags() == ["Project-x"]
    assert owner.get_suggested_tags() == ["ProJect-X"]


def test_making_a_draft_private_hides_its_earlier_impressions(weather, owner, command):
    owner.request_suggestions("rain", tagging=TAGGING)
    assert "thunder" in command("export_log")[0]
    owner.change(owner.upload().json(), private=True, draft=True, tagging=TAGGING)
    assert "thunder" not in command("export_log")[0]


def test_suggestions_in_an_export_reveal_no_keyword_title_or_private_post(
    weather, rebuild, owner, command
):
    rebuild("mp-ur")
    owner.save(["kick", "drum"], private=True)
    owner.save(["storm", "roof"])
    query = {"keywords": ["wind"], "title": "roof.wav", "tagging": TAGGING}
    assert sorted(owner.get_suggested_tags(**query)) == ["drum", "kick", "roof", "storm", "wind"]

    def get_unmasked_tags():
        tags = (row["tag"] for row in csv.DictReader(io.StringIO(command("export_log")[0])))
        return sorted(tag for tag in tags if not tag.startswith("hidden:"))

    assert get_unmasked_tags() == ["storm"]
    owner.save(["drum"], title="roof.wav", tagging=TAGGING)
    assert get_unmasked_tags() == ["drum", "roof", "storm"]


def test_the_account_export_masks_a_suggestion_that_was_unpublished(rebuild, owner, outsider):
    theirs = outsider.save(["rain", "project-x"])
    rebuild()
    assert owner.get_suggested_tags("rain", tagging=TAGGING) == ["project-x"]
    outsider.change(theirs, private=True)
    archive = zipfile.ZipFile(io.BytesIO(read_content(owner.get("/account/data/"))))
    assert b"project-x" not in archive.read("log/lists.jsonl")
