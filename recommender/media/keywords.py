"""Choosing tags from a file's keywords."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice

from recommender.errors import TagError
from recommender.normalization import MAX_TAG_LENGTH, make_tag_key, validate_tag_name

MAX_KEYWORDS = 50
MAX_KEYWORDS_READ = 2000

# The roots under which photo managers keep their own records.
_INTERNAL_ROOTS = ("darktable", "_digikam_internal_tags_")
# A machine tag such as geo:lat=47.12, or nothing but decimal coordinates.
_COORDINATES = re.compile(
    r"(geo|gps|exif):\w*(lat|lon|lng|alt)\w*\s*=.*|(geo:)?([-+]?\d{1,3}\.\d{4,}(?!\d)[,;/\s]*){1,3}",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile("[^;,\0\r\n]+")


def split_keywords(text: str) -> list[str]:
    """Split a field that stores all keywords as one string."""
    return _LIST_ITEM.findall(text)


def select_keywords(keywords: Iterable[str], hierarchies: Iterable[str] = ()) -> list[str]:
    """Return distinct tag names. In both arguments, `|` separates the levels of a hierarchy.

    Each level is a tag, the most specific first. An entry of `hierarchies` whose last level is in
    `keywords` is skipped, because its writer has already chosen which levels to export.
    """
    paths, other_paths = _parse_paths(keywords), _parse_paths(hierarchies)
    flat_keys = {make_tag_key(path[0]) for path in paths if len(path) == 1}
    internal_keys = _get_keys(filter(_is_internal, paths + other_paths))
    internal_keys -= _get_keys(path for path in other_paths if not _is_internal(path))
    paths += [path for path in other_paths if make_tag_key(path[-1]) not in flat_keys]
    names: dict[str, str] = {}
    for name in chain.from_iterable(reversed(path) for path in paths if not _is_internal(path)):
        if (key := make_tag_key(name)) not in internal_keys and not _COORDINATES.fullmatch(name):
            names.setdefault(key, name)
    return list(names.values())[:MAX_KEYWORDS]


def _parse_paths(keywords: Iterable[str]) -> list[list[str]]:
    paths = []
    for keyword in islice(keywords, MAX_KEYWORDS_READ):
        path = []
        for level in keyword.split("|")[:MAX_KEYWORDS]:
            with suppress(TagError):
                # Normalization is quadratic in a run of combining marks.
                if len(level) <= 2 * MAX_TAG_LENGTH and (name := validate_tag_name(level)):
                    path.append(name)
        if path:
            paths.append(path)
    return paths


def _is_internal(path: Sequence[str]) -> bool:
    return len(path) > 1 and path[0].lower() in _INTERNAL_ROOTS


def _get_keys(paths: Iterable[Sequence[str]]) -> set[str]:
    return {make_tag_key(name) for path in paths for name in path}
