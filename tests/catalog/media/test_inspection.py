"""Which files are accepted, and as what."""

import io
import random
import struct
import subprocess
import sys
import zlib
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from recommender.normalization import validate_tag_name
from tagsite.catalog.media import MediaError, inspect
from tests.support import media_samples as samples

MEDIA_TYPES = {
    **{name: f"image/{name}" for name in ("jpeg", "png", "webp", "tiff", "avif")},
    **{name: f"audio/{name}" for name in ("aiff", "flac", "wav")},
    **{name: f"video/{name}" for name in ("mp4", "webm")},
    "m4a": "audio/mp4",
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "wma": "audio/x-ms-wma",
    "avi": "video/x-msvideo",
    "mkv": "video/x-matroska",
    "mov": "video/quicktime",
}


@cache
def create_file(extension):
    if extension in samples.RECORDING_FORMATS:
        return samples.create_recording(*samples.RECORDING_FORMATS[extension])
    return samples.create_photo(extension.upper(), ["lake"], "Dawn")


def inspect_bytes(data, name="upload"):
    return inspect(io.BytesIO(data), name)


@pytest.mark.parametrize(("extension", "media_type"), MEDIA_TYPES.items())
def test_the_content_decides_the_type(extension, media_type):
    inspection = inspect_bytes(create_file(extension), "misnamed.png")
    assert (inspection.media_type, inspection.shareable) == (media_type, True)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"<!doctype html><script>alert(1)</script>", "photo.jpg"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "drawing.svg"),
        (b"%PDF-1.7\n", "paper.pdf"),
        (b"BMW engine, idling", "notes.txt"),
        ("notes".encode("utf-16"), "notes.txt"),
        (b"PK\3\4" + bytes(30), "photos.zip"),
        (samples.build_xmp(gps=True), "IMG_1.xmp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_accepted_but_cannot_be_cleaned(data, name):
    inspection = inspect_bytes(data, name)
    assert (inspection.kind, inspection.shareable) == ("other", False)


def test_an_empty_file_is_rejected():
    with pytest.raises(MediaError, match="empty"):
        inspect_bytes(b"")


@pytest.mark.parametrize(
    "extension", ["jpeg", "png", "webp", "wav", "aiff", "flac", "mp3", "m4a", "mp4", "webm", "avi"]
)
def test_a_truncated_file_is_rejected(extension):
    data = create_file(extension)
    with pytest.raises(MediaError, match="damaged or incomplete"):
        inspect_bytes(data[: len(data) * 3 // 5])


@pytest.mark.parametrize("extension", ["JPG", "wav", "mp3", "mp4"])
@pytest.mark.parametrize(
    "data", [b"not media", bytes(5000), random.Random(0).randbytes(50_000)], ids=len
)
def test_noise_under_a_media_name_is_rejected(extension, data):
    with pytest.raises(MediaError, match="damaged"):
        inspect_bytes(data, f"a.{extension}")


@pytest.mark.parametrize(
    ("data", "name", "kind"),
    [
        (
            samples.create_wav().replace(b"data\x40\x06\0\0", b"data\xff\xff\xff\xff"),
            "piped.wav",
            "audio",
        ),
        (samples.create_wav().replace(b"\1\0\1\0", b"\x55\x77\1\0"), "rare codec.wav", "audio"),
        (samples.create_wav() + b"trailing text", "a.wav", "audio"),
        (create_file("mp3")[600:], "from the radio.mp3", "audio"),
        (b"caff\0\1\0\0" + bytes(60), "a.caf", "audio"),
        (samples.create_recording("webm", "libopus", options={"live": "1"}), "live.webm", "audio"),
        (create_file("mp4") + b"a camera's own trailer", "a.mp4", "video"),
        (
            samples.create_jpeg().replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
            "12.jpg",
            "image",
        ),
        (samples.create_jpeg()[:-2] + b"SEFH" * 20, "panorama.jpg", "image"),
        (
            samples.create_jpeg().replace(b"MM\0*\0\0\0\x08", b"MM\0*\xff\0\0\0"),
            "bad exif.jpg",
            "image",
        ),
        (samples.encode_image(samples.create_image(), "TIFF", big_tiff=True), "big.tif", "image"),
        (samples.encode_image(samples.create_image(), "BMP"), "a.bmp", "image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusual_files_are_accepted(data, name, kind):
    assert inspect_bytes(data, name).kind == kind


@pytest.mark.parametrize("side", [14_200, 60_000])
def test_a_huge_image_is_rejected_from_its_header(side):
    data = bytearray(samples.encode_image(Image.new("1", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    with pytest.raises(MediaError, match="200 million pixels"):
        inspect_bytes(data)


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile:{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, name, playlist):
    (tmp_path / "other.mp3").write_bytes(create_file("mp3"))
    data = playlist.format(tmp_path / "other.mp3").encode()
    if name.endswith(".mp3"):
        with pytest.raises(MediaError):
            inspect_bytes(data, name)
    else:
        assert inspect_bytes(data, name).kind == "other"


def test_importing_loads_no_decoder():
    code = "import sys, tagsite.catalog.media; print({'PIL', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@settings(max_examples=40)
@given(
    extension=st.sampled_from(list(MEDIA_TYPES)),
    edits=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=4)), max_size=5),
)
def test_any_corruption_gives_an_inspection_or_a_rejection(extension, edits):
    data = bytearray(create_file(extension))
    for fraction, replacement in edits:
        offset = int(fraction * len(data))
        data[offset : offset + len(replacement)] = replacement
    try:
        inspection = inspect_bytes(data, f"a.{extension}")
    except MediaError:
        return
    assert all(keyword == validate_tag_name(keyword) for keyword in inspection.keywords)
