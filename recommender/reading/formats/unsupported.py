"""Naming a file that no format reads, so that it is not reported as CSV without a tags column."""

import re

import filetype

from recommender.reading.formats.xml_stream import get_root_name
from recommender.reading.source import Source

_FORMAT_LIST = (
    "Tags are read from CSV, JSON, Excel and OpenDocument workbooks, HTML bookmarks, "
    "and the XML of WordPress, Pinboard and Stack Exchange."
)
# Signatures as short as "BM" also start text files, so they count only with a control character.
_BINARY = re.compile(rb"\A%PDF-|\A\{\\rtf|[\x00-\x08]")
_ARCHIVE_EXTENSIONS = {"zip", "tar", "gz", "bz2", "xz", "7z", "rar", "zst"}


def raise_if_recognized(source: Source) -> None:
    if cause := _describe_binary_file(source.first_bytes) or _describe_markup(source):
        raise source.report.make_error(f"{cause} {_FORMAT_LIST}")


def _describe_binary_file(first_bytes: bytes) -> str | None:
    if not _BINARY.search(first_bytes) or not (file_type := filetype.guess(first_bytes)):
        return None
    name = file_type.extension.upper()
    if file_type.extension in _ARCHIVE_EXTENSIONS:
        return f"This is a {name} archive; unpack it and read the file inside."
    if file_type.mime.startswith(("image/", "audio/", "video/")):
        return f"This is a {name} media file; to read its keywords, name its directory."
    return f"This is a {name} file, which cannot be read."


def _describe_markup(source: Source) -> str | None:
    root_name = get_root_name(source)
    if not root_name:
        return None
    if root_name.lower() == "html" or re.match(r"\s*<!doctype html", source.first_text, re.I):
        return "This is a web page, not an export of bookmarks."
    if root_name.startswith("!"):
        return "This XML has a DOCTYPE, which is refused because it can define entities."
    return f"This is XML with the root element <{root_name[:60]}>, which cannot be read."
