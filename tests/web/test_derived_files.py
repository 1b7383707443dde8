"""Who gets which file, before and after the workers derive it."""

import io
import zipfile
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connections
from django.utils import timezone
from PIL import ExifTags, Image

from recommender.media import xmp
from tagsite.catalog import derivation, stored_files
from tagsite.catalog.models import Resource, Upload
from tests.support import media_samples as samples
from tests.support.derivation import derive_pending_uploads

PHOTO = samples.create_jpeg(gps=True, orientation=6)


def get_file_json(client, resource):
    return client.get(f"/api/v1/resources/{resource['id']}/").json()["file"]


def download_archive(client, **parameters):
    archive = zipfile.ZipFile(io.BytesIO(client.get("/download/", parameters).getvalue()))
    return {name: archive.read(name) for name in archive.namelist()}


def test_others_get_nothing_until_the_copy_exists(owner, visitor):
    resource = owner.save(["lake"], "home.jpg", PHOTO)
    url = resource["file"]["url"]
    file = get_file_json(visitor, resource)
    assert (file["state"], file["url"], file["preview"]) == ("pending", None, None)
    for path in (url, f"{resource['url']}preview/", f"/download/?id={resource['id']}"):
        assert visitor.get(path).status_code == 404

    derive_pending_uploads()
    file = get_file_json(visitor, resource)
    assert (file["state"], file["width"], file["height"]) == ("ready", 48, 64)
    assert owner.get(url).getvalue() == PHOTO
    assert len(visitor.get(url).getvalue()) == file["size"]
    for name in ("url", "thumbnail", "large_thumbnail", "preview"):
        content = visitor.get(file[name]).getvalue()
        assert samples.POSITION not in content
        assert Image.open(io.BytesIO(content)).size == (48, 64)


def test_a_copy_in_another_format_has_that_extension(owner, visitor):
    resource = owner.save([], "IMG_1.AVIF", samples.create_photo("AVIF"), title="Dawn")
    derive_pending_uploads()
    file = get_file_json(visitor, resource)
    assert (file["name"], file["media_type"]) == ("Dawn.jpg", "image/jpeg")


def test_an_aiff_gets_a_waveform_and_a_playable_preview(owner, visitor):
    resource = owner.save([], "tone.aiff", samples.create_recording("aiff", "pcm_s16be"))
    derive_pending_uploads()
    file = get_file_json(visitor, resource)
    assert (file["duration"], len(file["waveform"])) == (2, 200)
    assert visitor.get(file["preview"])["Content-Type"] == "audio/webm"


def test_a_type_that_cannot_be_cleaned_needs_the_owners_consent(owner, visitor):
    resource = owner.save([], "notes.txt", samples.POSITION)
    url = resource["file"]["url"]
    assert (resource["file"]["cleanable"], visitor.get(url).status_code) == (False, 404)
    assert owner.change(resource, share_original=True).json()["file"]["original_shared"]
    assert visitor.get(url).getvalue() == samples.POSITION
    owner.change(resource, share_original=False)
    assert visitor.get(url).status_code == 404
    assert owner.change(owner.save([], "a.jpg", PHOTO), share_original=True).status_code == 400


def test_the_caption_is_for_the_owner_until_they_save_it(owner, visitor):
    packet = xmp.update_packet(properties={"dc:description": "Behind our house"})
    resource = owner.save(
        [], "a.jpg", samples.encode_image(samples.create_image(), "JPEG", xmp=packet)
    )
    derive_pending_uploads()
    assert get_file_json(owner, resource)["caption"] == "Behind our house"
    for path in (resource["url"], f"/api/v1/resources/{resource['id']}/", resource["file"]["url"]):
        assert b"our house" not in visitor.get(path).getvalue()


def test_the_date_taken_is_the_cameras_wall_clock(owner):
    exif = samples.build_exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: "2024:05:01 00:30:00",
        ExifTags.Base.OffsetTimeOriginal: "+02:00",
    }
    draft = owner.upload(
        "a.jpg", samples.encode_image(samples.create_image(), "JPEG", exif=exif)
    ).json()
    assert draft["file"]["taken_at"] == "2024-05-01T00:30:00"


def test_a_failure_affects_that_file_alone(owner, visitor, command):
    corrupt, intact = (owner.save([], "a.jpg", PHOTO) for _ in range(2))
    with default_storage.open(Upload.objects.get(pk=corrupt["id"]).file.name, "wb") as file:
        file.write(PHOTO[:300])
    derive_pending_uploads()
    files = [get_file_json(visitor, resource) for resource in (corrupt, intact)]
    assert [(file["state"], bool(file["url"])) for file in files] == [
        ("failed", False),
        ("ready", True),
    ]
    assert "queued: 1." in command("derive_media", "--failed")[0]


def test_a_storage_outage_is_retried_later(owner, monkeypatch):
    resource = owner.save([], "a.jpg", PHOTO)
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "save", lambda *_: open("/"))  # noqa: SIM115, PTH123
        derive_pending_uploads()
    assert get_file_json(owner, resource)["state"] == "pending"
    Upload.objects.update(attempted_at=timezone.now() - timedelta(minutes=2))
    derive_pending_uploads()
    assert get_file_json(owner, resource)["state"] == "ready"


@pytest.mark.parametrize("is_deleted_meanwhile", [False, True])
def test_deriving_again_leaves_no_unreferenced_file(
    owner, command, monkeypatch, is_deleted_meanwhile, django_capture_on_commit_callbacks
):
    existing_names = set(stored_files.list_files(""))
    resource = owner.save([], "a.jpg", PHOTO)
    derive_pending_uploads()
    command("derive_media", "--all")
    derive_files = derivation.derive_files

    def derive_and_delete(*arguments):
        owner.delete(f"/api/v1/resources/{resource['id']}/")
        return derive_files(*arguments)

    if is_deleted_meanwhile:
        monkeypatch.setattr(derivation, "derive_files", derive_and_delete)
    with django_capture_on_commit_callbacks(execute=True):
        derive_pending_uploads()
    names = set(stored_files.list_files("")) - existing_names
    assert names == stored_files.get_file_names(Upload.objects.all())
    assert len(names) == (0 if is_deleted_meanwhile else 4)


def test_a_batch_takes_one_message_and_one_process(
    owner, outsider, queued, monkeypatch, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        for client in (owner, owner, owner, outsider):
            client.upload()
    [(_, batch_owner_id), (_, other_owner_id)] = queued
    monkeypatch.setattr(derivation, "TIME_SLICE_SECONDS", 0)
    assert derivation.derive_next_uploads(batch_owner_id) is True
    assert derivation.derive_next_uploads(other_owner_id) is False
    other_process = connections.create_connection("default")
    with other_process.cursor() as cursor:
        cursor.execute(
            "SELECT pg_advisory_lock(hashtextextended('derive uploads', %s))", [batch_owner_id]
        )
        assert derivation.derive_next_uploads(batch_owner_id) is False
    other_process.close()
    states = Upload.objects.order_by("pk").values_list("state", flat=True)
    assert list(states) == ["ready", "pending", "pending", "ready"]


@pytest.mark.parametrize("sidecar_name", ["IMG_1.jpg.xmp", "IMG_1.xmp"])
@pytest.mark.parametrize("order", [1, -1], ids=["photo first", "sidecar first"])
def test_a_sidecar_joins_its_photo(owner, outsider, sidecar_name, order):
    outsider.upload("IMG_1.jpg", PHOTO)
    files = [
        ("IMG_1.jpg", samples.create_jpeg(["lake"])),
        (sidecar_name, samples.build_xmp(["heron"], "Dawn")),
    ]
    _, draft = (owner.upload(*file).json() for file in files[::order])
    assert Resource.objects.get(owner__account=owner.account).pk == draft["id"]
    assert (draft["title"], draft["file"]["name"]) == ("Dawn", "IMG_1.jpg")
    assert (draft["file"]["keywords"], draft["file"]["sidecar"]) == (
        ["heron", "lake"],
        sidecar_name,
    )
    assert Resource.objects.get(owner__account=outsider.account).title == "IMG_1.jpg"


def test_a_sidecar_changes_no_edited_title_and_no_saved_resource(owner):
    saved = owner.save([], "a.jpg", PHOTO)
    assert owner.upload("a.xmp", samples.build_xmp(title="Dawn")).json()["id"] != saved["id"]
    owner.change(owner.upload("b.jpg", PHOTO).json(), title="Edited")
    assert owner.upload("b.xmp", samples.build_xmp(title="Dawn")).json()["title"] == "Edited"


def test_an_archive_has_each_file_with_its_sidecar(owner, outsider):
    tags = ["Paris, Texas", "雨", "<b>"]
    resource = owner.save(tags, "a.jpg", PHOTO, title="Dawn & dusk")
    Resource.objects.filter(pk=resource["id"]).update(description="Two\nlines")
    owner.save(["secret"], "A.jpg", samples.create_jpeg(), private=True)
    outsider.save([])
    members = download_archive(owner, all=1, sidecars=1)
    assert list(members) == ["a.jpg", "a.jpg.xmp", "A (3).jpg", "A (3).jpg.xmp"]
    assert members["a.jpg"] == PHOTO
    packet = xmp.find_packet(members["a.jpg.xmp"])
    values = xmp.get_values(packet, "dc:title", "dc:description", "dc:subject")
    assert values == ["Dawn & dusk", "Two\nlines", *tags]


def test_an_archive_for_others_has_only_public_clean_copies(owner, visitor):
    resources = [
        owner.save([], "a.jpg", PHOTO, title="../Dawn"),
        owner.save([], "b.jpg", PHOTO, private=True),
        owner.save([], "c.txt", b"text"),
    ]
    derive_pending_uploads()
    members = download_archive(visitor, id=[resource["id"] for resource in resources])
    assert list(members) == ["_._Dawn.jpg"]
    assert samples.POSITION not in members["_._Dawn.jpg"]
    assert visitor.get("/download/", {"all": 1}).status_code == 404
    assert visitor.get("/download/", {"id": "x"}).status_code == 400


def test_a_directory_is_imported_once_as_private_uploads(owner, visitor, command, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PHOTO)
    (tmp_path / "a.xmp").write_bytes(samples.build_xmp(["Heron"], "Dawn"))
    (tmp_path / "rain.wav").write_bytes(samples.create_wav(keywords=["rain"]))
    command("import_tags", tmp_path, "--owner", "owner", "--dry-run")
    assert not Resource.objects.exists()
    for _ in range(2):
        command("import_tags", tmp_path, "--owner", "owner")
    resources = owner.get("/api/v1/resources/", {"mine": True}).json()["results"]
    assert [(r["title"], r["tags"], r["private"], r["draft"]) for r in resources] == [
        ("rain.wav", ["rain"], True, False),
        ("Dawn", ["Heron"], True, False),
    ]
    assert owner.get(resources[1]["file"]["url"]).getvalue() == PHOTO
    assert visitor.get("/api/v1/resources/").json()["results"] == []
