"""Extracting metadata fields from each family of formats, in order of precedence."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from av.container import InputContainer
from PIL import ExifTags, Image, IptcImagePlugin, UnidentifiedImageError

from recommender.media import xmp
from recommender.media.decoding import IMAGE_FORMATS, open_container, open_image
from recommender.media.detection import PDF_TYPE, XMP_TYPE, detect_media_type, get_kind
from recommender.media.keywords import split_keywords
from recommender.media.metadata import Fields, Metadata
from recommender.media.sidecars import find_sidecar

# XML that no library exposes is searched for in this many bytes at each end of a file.
SEARCH_WINDOW_SIZE = 2**20

_XMP_PROPERTIES = {
    "title": ("dc:title",),
    "description": ("dc:description", "xmpDM:logComment"),
    "keyword": ("dc:subject",),
    "hierarchy": ("lr:hierarchicalSubject",),
    "taken_at": ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"),
    "artist": ("dc:creator", "xmpDM:artist"),
    "copyright": ("dc:rights",),
    "license": ("cc:license", "xmpRights:UsageTerms", "xmpRights:WebStatement"),
}
# The dataset numbers in record 2.
_IPTC_DATASETS = {5: "title", 120: "description", 25: "keyword", 80: "artist", 116: "copyright"}
_EXIF_TAGS = {
    "ImageDescription": "description",
    "Artist": "artist",
    "Copyright": "copyright",
    "XPTitle": "title",
    "XPComment": "description",
    "XPKeywords": "keywords",
}
# Lower-case keys of FFmpeg's tags, PNG's text chunks, iXML and a PDF's information dictionary.
_TAG_KEYS = {
    "title": ("title",),
    "description": ("description", "comment", "note", "subject"),
    "keywords": ("keywords", "keyword", "ikey", "tags", "genre", "wm/category"),
    "taken_at": ("creationdate", "creation_time", "date"),
    "artist": ("artist", "author"),
    "copyright": ("copyright",),
    "license": ("license", "licence"),
}
# FFmpeg writes these 3GPP strings but does not read them.
_3GPP_KEYS = {b"titl": "title", b"dscp": "description", b"gnre": "genre", b"cprt": "copyright"}
_3GPP_STRING = re.compile(rb"\0\0..(%b)\0{4}..([^\0]+)\0" % b"|".join(_3GPP_KEYS), re.DOTALL)
# Field recorders fill the `bext` description with settings, such as sTAKE=01 or zNOTE=Rain.
_RECORDER_SETTING = re.compile(r"^[a-z](?:NOTE=|[A-Z][A-Z0-9]+=.*\n?)", re.MULTILINE)


def read_metadata(path: Path) -> Metadata:
    """Read the file at `path` and its sidecar. Corrupt metadata reads as absent."""
    with path.open("rb") as file:
        metadata = extract_metadata(file, detect_media_type(file, path.name))
    if sidecar := find_sidecar(path):
        with sidecar.open("rb") as file:
            return metadata.override_with(extract_metadata(file, XMP_TYPE))
    return metadata


def extract_metadata(
    file: IO[bytes], media_type: str, source: Image.Image | InputContainer | None = None
) -> Metadata:
    """Read the metadata in `file`. `source` is `file` already opened, if the caller has that."""
    kind = get_kind(media_type)
    fields: list[tuple[str, str]] = []
    if media_type == PDF_TYPE:
        readers = [_iter_pdf_fields(file)]
    elif media_type == XMP_TYPE:
        readers = [_iter_xmp_fields(_read_ends(file))]
    elif kind == "image":
        readers = _create_image_readers(file, source if isinstance(source, Image.Image) else None)
    elif kind != "other":
        data = _read_ends(file)
        readers = [
            _iter_xmp_fields(data),
            _iter_3gpp_fields(data if "3gpp" in media_type or data[8:10] == b"3g" else b""),
            _iter_container_fields(file, source if isinstance(source, InputContainer) else None),
            _iter_ixml_fields(
                data if media_type in ("audio/wav", "audio/aiff", "audio/flac") else b""
            ),
        ]
    else:
        readers = []
    for reader in readers:
        # Each library raises its own types, and a corrupt block must not hide the other blocks.
        with suppress(Exception):
            for name, value in reader:
                is_list = name == "keywords"
                fields += (
                    [("keyword", word) for word in split_keywords(value)]
                    if is_list
                    else [(name, value)]
                )
    return Metadata.from_fields(fields)


def _read_ends(file: IO[bytes]) -> bytes:
    position = file.tell()  # An open container expects the position unchanged.
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    data = file.read(SEARCH_WINDOW_SIZE)
    file.seek(max(len(data), size - SEARCH_WINDOW_SIZE))
    data += file.read()
    file.seek(position)
    return data


def _decode_text(value: str | bytes, encoding: str = "utf-8") -> str:
    """Older formats declare no encoding that writers respect. They hold UTF-8 or Windows-1252."""
    data = value.encode(encoding, "surrogateescape") if isinstance(value, str) else value
    try:
        return data.rstrip(b"\0").decode()
    except UnicodeDecodeError:
        return data.rstrip(b"\0").decode("cp1252", "replace")


def _iter_xmp_fields(data: bytes) -> Iterator[tuple[str, str]]:
    if (packet := xmp.find_packet(data)) is None:
        return
    for name, properties in _XMP_PROPERTIES.items():
        yield from ((name, value) for value in xmp.get_values(packet, *properties))
    # Only this property can tell a level's own "/" from a separator, so it goes first.
    if not xmp.get_values(packet, "lr:hierarchicalSubject"):
        for path in xmp.get_values(packet, "digiKam:TagsList"):
            yield "hierarchy", path.replace("/", "|")
    yield from (
        ("keywords", text) for text in xmp.get_values(packet, "pdf:Keywords", "xmpDM:genre")
    )


def _iter_tag_fields(tags: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    texts = {
        key.lower().removeprefix("com.apple.quicktime."): _decode_text(value)
        for key, value in tags.items()
        if isinstance(key, str) and isinstance(value, str)
    }
    for name, keys in _TAG_KEYS.items():
        yield from ((name, texts[key]) for key in keys if key in texts)


def _create_image_readers(file: IO[bytes], image: Image.Image | None) -> list[Fields]:
    if image is None:
        with suppress(Exception):
            try:
                image = Image.open(file, formats=IMAGE_FORMATS)
            except UnidentifiedImageError:
                image = open_image(file)
    packet = image.info.get("xmp") if image else None
    if not packet and not (image and image.format in ("JPEG", "MPO", "WEBP")):
        packet = _read_ends(file)
    readers: list[Fields] = [
        _iter_xmp_fields(packet.encode() if isinstance(packet, str) else packet or b"")
    ]
    if image:
        readers += [
            _iter_iptc_fields(image),
            _iter_exif_fields(image),
            _iter_tag_fields(image.info),
        ]
    return readers


def _iter_iptc_fields(image: Any) -> Iterator[tuple[str, str]]:
    datasets = IptcImagePlugin.getiptcinfo(image) or {}
    for number, name in _IPTC_DATASETS.items():
        values = datasets.get((2, number)) or []
        for value in values if isinstance(values, list) else [values]:
            yield name, _decode_text(value or b"")


def _iter_exif_fields(image: Image.Image) -> Iterator[tuple[str, str]]:
    exif = image.getexif()
    for tag, name in _EXIF_TAGS.items():
        value = exif.get(ExifTags.Base[tag])
        if tag.startswith("XP") and isinstance(value, bytes | tuple):
            yield name, bytes(value).decode("utf-16-le", "ignore")
        elif isinstance(value, str | bytes):
            yield name, _decode_text(value, "latin-1")  # Pillow decodes every string as Latin-1.
    details = exif.get_ifd(ExifTags.IFD.Exif)
    if time := details.get(ExifTags.Base.DateTimeOriginal):
        yield "taken_at", f"{time}{details.get(ExifTags.Base.OffsetTimeOriginal, '')}"
        yield "taken_at", str(time)


def _iter_container_fields(
    file: IO[bytes], container: InputContainer | None
) -> Iterator[tuple[str, str]]:
    if container is None:
        with open_container(file) as opened_container:
            yield from _iter_container_fields(file, opened_container)
        return
    tags = dict(container.metadata)
    if container.format.name == "ogg":  # Vorbis comments belong to a stream.
        for stream in container.streams.audio:
            tags |= stream.metadata
    if "time_reference" in tags:  # A `bext` chunk stores the date and the time separately.
        time = tags.get("creation_time", "").replace("-", ":")
        yield "taken_at", f"{tags.get('date')} {time}"
        tags["comment"] = _RECORDER_SETTING.sub("", tags.get("comment", ""))
    yield from _iter_tag_fields(tags)


def _iter_3gpp_fields(data: bytes) -> Fields:
    strings = _3GPP_STRING.findall(data)
    yield from _iter_tag_fields({_3GPP_KEYS[key]: _decode_text(text) for key, text in strings})


def _iter_ixml_fields(data: bytes) -> Fields:
    if (root := xmp.find_element(data, "BWFXML")) is not None:
        elements = root.xpath("*|USER/*|ASWG/*")
        tags = {element.tag.lower().replace("notes", "note"): element.text for element in elements}
        yield from _iter_tag_fields(tags)


def _iter_pdf_fields(file: IO[bytes]) -> Fields:
    import pypdf

    reader = pypdf.PdfReader(file)
    if stream := reader.root_object.get("/Metadata"):
        yield from _iter_xmp_fields(stream.get_object().get_data())
    information: Any = reader.metadata or {}
    yield from _iter_tag_fields({key.removeprefix("/"): information[key] for key in information})
