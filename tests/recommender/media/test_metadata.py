"""What is read from each kind of metadata."""

import io
import struct
from datetime import datetime, timedelta

import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from recommender.media.detection import detect_media_type
from recommender.media.extraction import extract_metadata
from recommender.media.keywords import MAX_KEYWORDS, select_keywords
from recommender.media.xmp import NAMESPACES
from recommender.normalization import make_tag_key, validate_tag_name
from tests.support import media_samples as samples

CAPTION = "A grey heron fishing at dawn"


def read(data, name="upload"):
    file = io.BytesIO(data)
    return extract_metadata(file, detect_media_type(file, name))


def create_jpeg(**options):
    return samples.encode_image(samples.create_image(), "JPEG", **options)


def create_xmp(**properties):
    """`dc_subject=["a"]` becomes the array property `dc:subject`."""
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    body = ""
    for key, values in properties.items():
        name, items = key.replace("_", ":"), "".join(f"<rdf:li>{v}</rdf:li>" for v in values)
        body += f"<{name}><rdf:Bag>{items}</rdf:Bag></{name}>"
    return f"<rdf:RDF {declarations}><rdf:Description>{body}</rdf:Description></rdf:RDF>"


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_each_image_format_gives_its_title_and_keywords(format_name):
    metadata = read(samples.create_photo(format_name, ["for_mom", "2024"], "Dawn"))
    assert (metadata.title, metadata.keywords) == ("Dawn", ["for_mom", "2024"])


def test_a_gif_gives_its_keywords():
    assert read(samples.create_gif(["for_mom"])).keywords == ["for_mom"]


@pytest.mark.parametrize(
    ("muxer", "codec", "options"),
    [
        ("mov", "aac", {}),
        ("ipod", "aac", {"brand": "M4B "}),
        ("3gp", "aac", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("avi", "pcm_s16le", {}),
        ("flac", "flac", {}),
        ("ogg", "libopus", {}),
        ("mp3", "libmp3lame", {}),
        ("matroska", "flac", {}),
    ],
)
def test_each_container_gives_its_title_and_genre(muxer, codec, options):
    tags = {"title": "Été", "genre": "Field recording"}
    metadata = read(samples.create_recording(muxer, codec, tags=tags, seconds=1, options=options))
    assert (metadata.title, metadata.keywords) == ("Été", ["Field recording"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_an_xmp_description_is_read_in_any_encoding(encoding):
    packet = create_xmp(dc_description=[CAPTION], dc_subject=["鳥"]).encode(encoding)
    for metadata in (read(create_jpeg(xmp=packet)), read(packet, "IMG_1.xmp")):
        assert (metadata.description, metadata.keywords) == (CAPTION, ["鳥"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptc_is_read_in_either_encoding(encoding):
    fields = [(5, "Été"), (120, CAPTION), (25, "café"), (25, "2024")]
    datasets = [(number, text.encode(encoding)) for number, text in fields]
    iptc = b"".join(struct.pack(">BBBH", 0x1C, 2, n, len(text)) + text for n, text in datasets)
    segment = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc
    metadata = read(create_jpeg(extra=b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment))
    assert (metadata.title, metadata.description) == ("Été", CAPTION)
    assert metadata.keywords == ["café", "2024"]


@pytest.mark.parametrize("format_name", ["JPEG", "TIFF"])
def test_exif_is_read_without_a_cameras_placeholder(format_name):
    exif = Image.Exif()
    exif[ExifTags.Base.XPTitle] = "朝\0".encode("utf-16-le")
    exif[ExifTags.Base.XPKeywords] = "鳥;sea gull\0".encode("utf-16-le")
    exif[ExifTags.Base.ImageDescription] = "OLYMPUS DIGITAL CAMERA         "
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: "2024:05:01 06:30:00",
        ExifTags.Base.OffsetTimeOriginal: "+02:00",
    }
    metadata = read(samples.encode_image(samples.create_image(), format_name, exif=exif.tobytes()))
    assert (metadata.title, metadata.description) == ("朝", "")
    assert metadata.keywords == ["鳥", "sea gull"]
    assert metadata.taken_at == datetime.fromisoformat("2024-05-01T06:30:00+02:00")
    assert metadata.taken_at.utcoffset() == timedelta(hours=2)


@pytest.mark.parametrize(
    "description", [b"Heavy rain on a tin roof", b"zTAKE=01\r\nzNOTE=Heavy rain on a tin roof\r\n"]
)
def test_a_bext_chunk_gives_the_description_and_the_time(description):
    bext = (description.ljust(320, b"\0") + b"2024-05-0106:30:00").ljust(602, b"\0")
    metadata = read(samples.create_wav(chunks=samples.build_riff_chunk(b"bext", bext)))
    assert metadata.description == "Heavy rain on a tin roof"
    assert metadata.taken_at.isoformat() == "2024-05-01T06:30:00"


@pytest.mark.parametrize("parent", ["USER", "ASWG"])
def test_ixml_gives_the_description_and_keywords(parent):
    xml = (
        f"<BWFXML><NOTE>Rain</NOTE><{parent}><KEYWORDS>tin roof, wet</KEYWORDS></{parent}></BWFXML>"
    )
    metadata = read(samples.create_wav(chunks=samples.build_riff_chunk(b"iXML", xml.encode())))
    assert (metadata.description, metadata.keywords) == ("Rain", ["tin roof", "wet"])


def test_riff_text_in_windows_1252_is_read():
    assert read(samples.create_wav("Ete", ["gull"]).replace(b"Ete", b"\xc9t\xe9")).title == "Été"


def test_a_pdf_gives_its_xmp():
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    writer.add_blank_page(10, 10)
    writer.xmp_metadata = create_xmp(dc_title=["Dawn"], dc_subject=["heron"]).encode()
    writer.write(file)
    metadata = read(file.getvalue())
    assert (metadata.title, metadata.keywords) == ("Dawn", ["heron"])


DARKTABLE_PATHS = ["darktable|format|jpg", "darktable|exported", "subjects|heron"]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"digiKam_TagsList": ["Animals/Birds/Heron"]}, ["Heron", "Birds", "Animals"]),
        ({"lr_hierarchicalSubject": DARKTABLE_PATHS, "dc_subject": ["heron"]}, ["heron"]),
        (
            {
                "lr_hierarchicalSubject": DARKTABLE_PATHS,
                "dc_subject": ["darktable", "jpg", "heron"],
            },
            ["heron"],
        ),
        ({"dc_subject": ["cycling", "geo:lat=47.12345678", "geo:lon=8.12345678"]}, ["cycling"]),
        ({"dc_subject": ["47.12345, 8.12345", "+48.8577+002.2950/", "44.1"]}, ["44.1"]),
        (
            {"dc_subject": ["for_mom", "2024", "Nature|Birds", "AC/DC", "Paris, Texas", "birds"]},
            ["for_mom", "2024", "Birds", "Nature", "AC/DC", "Paris, Texas"],
        ),
        ({"dc_subject": ["x" * 256, " ", " sea  gull "]}, ["sea gull"]),
    ],
)
def test_keyword_rules(properties, expected):
    assert read(create_jpeg(xmp=create_xmp(**properties).encode())).keywords == expected


def test_xmp_entities_are_not_expanded():
    packet = b'<!DOCTYPE x [<!ENTITY a "word">]>' + create_xmp(dc_subject=["&a;"]).encode()
    assert read(create_jpeg(xmp=packet)).keywords == []


keyword_lists = st.lists(st.text("aA| \0é:.1", max_size=8), max_size=80)


@given(keyword_lists, keyword_lists)
def test_selected_keywords_are_distinct_valid_tags(keywords, hierarchies):
    names = select_keywords(keywords, hierarchies)
    assert len(set(map(make_tag_key, names))) == len(names) <= MAX_KEYWORDS
    assert all(name and name == validate_tag_name(name) for name in names)
    assert select_keywords(names) == names
