"""What a file and its sidecar say about the file: title, description, keywords and credits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from recommender.media.keywords import select_keywords
from recommender.normalization import MAX_TITLE_LENGTH, normalize_tag_name

MAX_CAPTION_LENGTH = 10_000

# (field name, value). The names are those of `Metadata`, with "keyword" and "hierarchy".
type Fields = Iterable[tuple[str, str]]

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# What cameras and encoders write where there is no caption.
_PLACEHOLDER = re.compile(
    r"[A-Z ]*DIGITAL (STILL )?CAMERA\W*|SONY DSC|SAMSUNG( CSC)?|<.*Camera.*>|DCIM[\\/].*|default"
    r"|Exif_JPEG\w*|Created with GIMP|Screenshot"
)
_DATE = re.compile(r"(\d{4})[-:/](\d\d)[-:/](\d\d)")
_UNSET_YEARS = (1904, 1970)  # The epochs of QuickTime and Unix.


@dataclass(frozen=True)
class Metadata:
    title: str = ""
    description: str = ""
    keywords: list[str] = field(default_factory=list)
    taken_at: datetime | None = None  # naive if the file names no time zone
    artist: str = ""
    copyright: str = ""
    license: str = ""

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """Keep all keywords, and the first usable value of every other field."""
        values: dict[str, list[str]] = {}
        for name, value in fields:
            values.setdefault(name, []).append(value)

        def get_line(name: str) -> str:
            return next(filter(None, map(_clean_line, values.get(name, []))), "")

        return cls(
            title=get_line("title"),
            description=next(filter(None, map(_clean_text, values.get("description", []))), ""),
            keywords=select_keywords(values.get("keyword", []), values.get("hierarchy", [])),
            taken_at=next(filter(None, map(_parse_time, values.get("taken_at", []))), None),
            artist=get_line("artist"),
            copyright=get_line("copyright"),
            license=get_line("license"),
        )

    def override_with(self, sidecar: Metadata) -> Metadata:
        """Return the values of `sidecar` where it has any, and the keywords of both."""
        values = vars(self) | {name: value for name, value in vars(sidecar).items() if value}
        values["keywords"] = select_keywords(sidecar.keywords + self.keywords)
        return Metadata(**values)


def _clean_text(text: str) -> str:
    text = re.sub("\r\n?", "\n", text[: 2 * MAX_CAPTION_LENGTH])
    text = _CONTROL_CHARACTER.sub(" ", text).strip()[:MAX_CAPTION_LENGTH]
    return "" if _PLACEHOLDER.fullmatch(text[:200]) else text


def _clean_line(text: str) -> str:
    return normalize_tag_name(_clean_text(text)[:MAX_TITLE_LENGTH])


def _parse_time(text: str) -> datetime | None:
    """Parse ISO 8601, or EXIF's spelling of it. A year alone is no time."""
    text = text.strip("\0 ")
    if not (date := _DATE.match(text)):
        return None
    try:
        time = datetime.fromisoformat("-".join(date.groups()) + text[date.end() :])
    except ValueError:
        return None
    is_unset = time.year in _UNSET_YEARS and (time.month, time.day) == (1, 1)
    return time if 1800 < time.year < 9000 and not is_unset else None
