"""What a clean copy, a thumbnail and a preview contain."""

import io

import av
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from recommender.media import xmp
from recommender.media.extraction import read_metadata
from tagsite.catalog.media import derivatives, inspect
from tests.support import media_samples as samples
from tests.support.media_samples import POSITION, build_riff_chunk

LOCATION_TAGS = dict.fromkeys(["location", "comment", "description", "album"], POSITION.decode())
CREDITS = {"title": "Dawn", "artist": "The artist", "copyright": "2024", "license": "CC BY 4.0"}


@pytest.fixture
def derive(tmp_path, monkeypatch):
    monkeypatch.setattr(derivatives, "NICENESS", 0)

    def derive(data):
        file = io.BytesIO(data)
        result = derivatives.derive_files(file, inspect(file, "upload"), tmp_path)
        assert result.errors == []
        return result

    return derive


def decode_stream(file, stream_type):
    with av.open(file, "r") as container:
        if getattr(container.streams, stream_type):
            frames = container.decode(**{stream_type: 0})
            return np.concatenate([frame.to_ndarray().ravel() for frame in frames])


def assert_similar(actual, expected):
    expected = expected.convert("RGB").resize(actual.size)
    assert np.abs(np.asarray(actual.convert("RGB"), int) - expected).mean() < 12


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_an_image_is_copied_upright_with_its_profile_and_title_alone(derive, format_name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {"orientation": 6, "icc_profile": profile, "comment": POSITION}
    data = samples.create_photo(format_name, ["secret"], "Dawn", gps=True, **options)
    result = derive(data + POSITION * (format_name == "JPEG"))
    assert POSITION in data
    for path in result.paths.values():
        assert POSITION not in path.read_bytes()
        assert b"secret" not in path.read_bytes()
        with Image.open(path) as image:
            assert image.size == result.size == (48, 64)
            assert_similar(
                ImageOps.exif_transpose(image), samples.create_image().rotate(-90, expand=True)
            )
    with Image.open(result.paths["clean_copy"]) as copy:
        assert copy.info["icc_profile"] == profile
        assert Image.MIME[copy.format] == result.copy_media_type
    assert read_metadata(result.paths["clean_copy"]).title == "Dawn"


def test_an_image_keeps_its_credits(derive):
    names = ["dc:title", "dc:creator", "dc:rights", "xmpRights:UsageTerms", "dc:description"]
    packet = xmp.update_packet(
        properties=dict(zip(names, [*CREDITS.values(), "Home"], strict=True))
    )
    result = derive(samples.encode_image(samples.create_image(), "JPEG", xmp=packet))
    metadata = vars(read_metadata(result.paths["clean_copy"]))
    assert {name: value for name, value in metadata.items() if value} == CREDITS


@pytest.mark.parametrize("format_name", ["GIF", "PNG", "WEBP", "TIFF"])
def test_every_frame_is_copied(derive, format_name):
    frames = {
        "save_all": True,
        "append_images": [samples.create_image().rotate(180)],
        "duration": 70,
    }
    data = samples.create_photo(format_name, gps=True, comment=POSITION, **frames)
    path = derive(data).paths["clean_copy"]
    assert POSITION not in path.read_bytes()
    with Image.open(path) as copy:
        copy.seek(1)
        assert_similar(copy, samples.create_image().rotate(180))
        assert format_name == "TIFF" or copy.info["duration"] == 70


def test_a_very_thin_image_has_thumbnails(derive):
    assert derive(samples.create_png(size=(5000, 1))).size == (5000, 1)


def test_thumbnails_have_two_sizes(derive):
    result = derive(samples.create_jpeg(size=(4000, 3000), orientation=8))
    sizes = {
        name: Image.open(io.BytesIO(path.read_bytes())).size for name, path in result.paths.items()
    }
    assert sizes == {
        "thumbnail": (480, 640),
        "large_thumbnail": (1200, 1600),
        "clean_copy": (3000, 4000),
    }


@pytest.mark.parametrize(
    ("image", "format_name", "expected"),
    [
        (Image.new("I;16", (8, 8), 32896), "PNG", (128, 128, 128, 255)),
        (Image.new("LA", (8, 8), (0, 128)), "PNG", (0, 0, 0, 128)),
        (Image.new("CMYK", (8, 8), (255, 0, 255, 0)), "JPEG", (0, 255, 0, 255)),
    ],
)
def test_a_thumbnail_keeps_the_colour_of_any_mode(derive, image, format_name, expected):
    with Image.open(
        derive(samples.encode_image(image, format_name)).paths["thumbnail"]
    ) as thumbnail:
        assert thumbnail.convert("RGBA").getpixel((4, 4)) == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("extension", samples.RECORDING_FORMATS)
def test_a_recording_is_copied_with_the_same_samples_and_its_credits_alone(derive, extension):
    options = {"write_id3v2": "1"} if extension == "aiff" else {}
    formats = samples.RECORDING_FORMATS[extension]
    data = samples.create_recording(*formats, tags=LOCATION_TAGS | CREDITS, options=options)
    result = derive(data)
    for path in result.paths.values():
        for text in (
            POSITION,
            POSITION.decode().encode("utf-16-le"),
            b"x264 - core",
            b"x265 (build",
        ):
            assert text not in path.read_bytes()
    copy_path = result.paths["clean_copy"]
    for stream_type in ("audio", "video"):
        expected = decode_stream(io.BytesIO(data), stream_type)
        np.testing.assert_array_equal(decode_stream(copy_path, stream_type), expected)
    metadata = read_metadata(copy_path)
    assert (metadata.title, metadata.artist, metadata.copyright[:4]) == (
        "Dawn",
        "The artist",
        "2024",
    )
    assert result.duration == pytest.approx(2, abs=0.15)
    assert ("preview" in result.paths) == (extension in ("aiff", "wma", "avi", "mkv", "mov"))


@pytest.mark.parametrize("name", [b"bext", b"iXML", b"guan", b"mker"])
def test_no_wav_chunk_is_copied(derive, name):
    data = samples.create_wav(chunks=build_riff_chunk(name, POSITION.ljust(602, b"\0")))
    assert POSITION not in derive(data).paths["clean_copy"].read_bytes()


ID3_FRAME = b"COMM" + (len(POSITION) + 5).to_bytes(4) + b"\0\0\0eng\0" + POSITION
TRAILERS = {
    "id3v1": b"TAG" + POSITION.ljust(125, b"\0"),
    "id3v2": b"ID3\3\0\0" + len(ID3_FRAME).to_bytes(4) + ID3_FRAME,
    "ape": b"APETAGEX" + bytes(24) + POSITION,
    "lyrics": b"LYRICSBEGIN" + POSITION,
}


@pytest.mark.parametrize("extension", ["mp3", "flac"])
@pytest.mark.parametrize("trailer", TRAILERS)
def test_a_tag_after_the_last_frame_is_not_copied(derive, extension, trailer):
    data = samples.create_recording(*samples.RECORDING_FORMATS[extension]) + TRAILERS[trailer]
    assert POSITION not in derive(data).paths["clean_copy"].read_bytes()


def test_a_tag_between_joined_mp3_files_is_not_copied(derive):
    cover = samples.encode_image(
        Image.effect_noise((200, 200), 90), "JPEG", exif=samples.build_exif(gps=True)
    )
    part = samples.create_recording("mp3", "libmp3lame", tags=LOCATION_TAGS)
    copy = derive(part + cover + part).paths["clean_copy"]
    assert POSITION not in copy.read_bytes()
    assert len(decode_stream(copy, "audio")) == pytest.approx(4 * 48000, rel=0.05)


def test_a_raw_file_is_shown_by_its_preview_and_gets_no_copy(tmp_path):
    file = io.BytesIO(samples.create_dng())
    result = derivatives.derive_files(file, inspect(file, "a.dng"), tmp_path)
    assert (set(result.paths), result.size) == ({"thumbnail", "large_thumbnail"}, (48, 64))
    with Image.open(result.paths["thumbnail"]) as thumbnail:
        assert_similar(thumbnail, samples.create_image().rotate(-90, expand=True))


def test_cover_art_chapters_and_track_tags_are_not_copied(derive):
    source_data, file = samples.create_recording("matroska", "flac"), io.BytesIO()
    with av.open(io.BytesIO(source_data), "r") as source, av.open(file, "w", "matroska") as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        stream.metadata["title"] = POSITION.decode()
        output.add_attachment("cover.jpg", "image/jpeg", samples.create_jpeg(gps=True))
        output.add_attachment("track.gpx", "application/gpx+xml", POSITION)
        chapter = {"id": 1, "start": 0, "end": 1000, "time_base": source.streams.audio[0].time_base}
        output.set_chapters([chapter | {"metadata": {"title": POSITION.decode()}}])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    result = derive(file.getvalue())
    assert file.getvalue().count(POSITION) >= 4
    assert POSITION not in result.paths["clean_copy"].read_bytes()
    assert result.copy_media_type == "audio/x-matroska"


def test_a_waveform_follows_the_loudness(derive):
    result = derive(samples.create_recording("aiff", "pcm_s16be"))
    assert len(result.waveform) == 200
    assert min(result.waveform[:99]) > 90
    assert max(result.waveform[101:]) == 0
    assert len(decode_stream(result.paths["preview"], "audio")) == pytest.approx(192_000, rel=0.01)


def test_a_rotated_video_stays_upright(derive):
    result = derive(samples.create_recording("mov", "aac", "libx265", rotation=-90))
    expected = samples.create_image().rotate(-90, expand=True)
    assert result.size == expected.size
    assert_similar(Image.open(io.BytesIO(result.paths["large_thumbnail"].read_bytes())), expected)
    for name in ("clean_copy", "preview"):
        with av.open(result.paths[name]) as container:
            frame = next(container.decode(video=0))
            assert_similar(frame.to_image().rotate(frame.rotation, expand=True), expected)


def test_motion_jpeg_gets_a_preview_but_no_copy(derive):
    result = derive(samples.create_recording("avi", video="mjpeg"))
    assert set(result.paths) == {"thumbnail", "large_thumbnail", "preview"}
