"""Validation of single cells: ids, titles, descriptions and paths. A blank cell gives None."""

import os
import re

from recommender.normalization import (
    MAX_DESCRIPTION_LENGTH,
    MAX_ID_LENGTH,
    MAX_TITLE_LENGTH,
    normalize_nfc,
)
from recommender.reading.report import BadValueError, format_value

MAX_PATH_LENGTH = 4096

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def validate_id(text: str) -> str | None:
    return _validate_text(text.strip(), "id", MAX_ID_LENGTH)


def validate_title(text: str) -> str | None:
    title = normalize_nfc(text.replace("\N{NO-BREAK SPACE}", " ").strip(), MAX_TITLE_LENGTH)
    return _validate_text(title, "title", MAX_TITLE_LENGTH)


def validate_description(text: str) -> str | None:
    description = text.replace("\N{NO-BREAK SPACE}", " ").strip()
    return _validate_text(description, "description", MAX_DESCRIPTION_LENGTH)


def validate_path(text: str, base_directory: str) -> str | None:
    """Resolve a relative path against `base_directory`. The file is not accessed."""
    path = _validate_text(text.strip(), "path", MAX_PATH_LENGTH)
    if path and _URL.match(path):
        raise BadValueError(f"The file {format_value(path)} is a URL, not a path.")
    return path and os.path.join(base_directory, path)  # noqa: PTH118 (Path is much slower)


def _validate_text(text: str, label: str, max_length: int) -> str | None:
    if len(text) > max_length:
        raise BadValueError(
            f"The {label} {format_value(text)} has {len(text):,} characters; "
            f"the limit is {max_length:,}."
        )
    if not text.isprintable() and _UNSTORABLE.search(text):
        raise BadValueError(
            f"The {label} {format_value(text)} contains a character that cannot be stored."
        )
    return text or None
