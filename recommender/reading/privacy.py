"""Parsing privacy columns, and detecting unmapped columns that may mark rows as private."""

import re
import shlex
from collections.abc import Iterable

from recommender.reading.column_mapping import normalize_column_name
from recommender.reading.report import BadValueError, ReadReport, format_value, format_values
from recommender.reading.table import Batch

# An unmapped column with more distinct values than this is data, not a flag or a status.
MAX_DISTINCT_VALUES = 20

_PUBLIC_WORDS = {"public", "everyone", "open", "publish", "published", "visible"}
# These indicate privacy whatever the column's name. The rest are also common as ordinary data.
_UNAMBIGUOUS_PRIVATE_WORDS = {"private", "hidden", "draft", "unlisted", "unpublished"}
_PRIVATE_WORDS = _UNAMBIGUOUS_PRIVATE_WORDS | {"restricted", "friends", "family", "deleted"}
_PRIVATE_WORDS |= {"auto-draft", "future", "pending", "trash"}  # WordPress's statuses
_TRUE_WORDS = {"true", "t", "yes", "y", "1", "1.0"}
_FALSE_WORDS = {"false", "f", "no", "n", "0", "0.0"}

# These two are searched for in normalized column names.
_PRIVACY_NAME = re.compile(
    "priv(?!ileg)|public(?!at)|publish(?!er)|visib|hidden|hide|draft|secret|confidential|restrict"
    "|unlisted|shared|sharing|permission|access(?!ion|ed|ib|or)|audience|protected|^(post)?status$"
)
# In such a column any value may mean "not public", including a date.
_WITHHELD_NAME = re.compile("deleted|trashed|embargo|^(post)?password$")
# A few words, one digit or a tick, as opposed to a date, a count, an id or a URL.
_FLAG_VALUE = re.compile(r"[^\W\d_]+([ _-][^\W\d_]+){0,3}|-?\d(\.0)?|[^\w\s]")


def parse_is_private(role: str, column_name: str, text: str) -> bool:
    """Parse a cell of a column whose `role` is `visibility`, `private` or `public`."""
    word = text.strip().lower()
    if word in _PUBLIC_WORDS or word in _PRIVATE_WORDS:
        return word in _PRIVATE_WORDS
    is_boolean = word in _TRUE_WORDS or word in _FALSE_WORDS
    if role != "visibility" and is_boolean:
        return (word in _TRUE_WORDS) == (role == "private")
    if role == "private" and not word:
        return False
    message = (
        f"The visibility {format_value(text)} in the column {format_value(column_name)} "
        "is neither public nor private."
    )
    if is_boolean:
        message += " Say what true means, with --column private=NAME or --column public=NAME."
    raise BadValueError(f"{message} {_format_ignore_hint(column_name)}")


class PrivacyDetector:
    """Collects the distinct values of unmapped columns, to find one that may mean privacy."""

    def __init__(self) -> None:
        self._values: dict[str, set[str]] = {}

    def add(self, batch: Batch, column_names: Iterable[str]) -> None:
        for name in column_names:
            values = self._values.setdefault(name, set())
            if len(values) <= MAX_DISTINCT_VALUES:
                texts = set(map(str, batch.get_cells(name))) - {"None", "[]", "{}"}
                values.update(text.strip().lower()[:100] for text in texts)
                values.discard("")

    def raise_if_detected(self, report: ReadReport) -> None:
        for name, values in self._values.items():
            if values and _may_mean_privacy(normalize_column_name(name), values):
                raise report.make_error(
                    f"The column {format_value(name)}, with values such as "
                    f"{format_values(sorted(values)[:5])}, may mark some rows as private. "
                    "If it does, name it with --column visibility=NAME (for public or private), "
                    "or with --column private=NAME or --column public=NAME (for true or false). "
                    + _format_ignore_hint(name)
                )


def _may_mean_privacy(normalized_name: str, values: set[str]) -> bool:
    if _WITHHELD_NAME.search(normalized_name) and values - _FALSE_WORDS - {"null", "\\n"}:
        return True
    if len(values) > MAX_DISTINCT_VALUES:
        return False
    if _PRIVACY_NAME.search(normalized_name) and all(map(_FLAG_VALUE.fullmatch, values)):
        return True
    return not values.isdisjoint(_UNAMBIGUOUS_PRIVATE_WORDS)


def _format_ignore_hint(column_name: str) -> str:
    argument = shlex.quote(column_name) if column_name.isprintable() else "NAME"
    return f"If the column is not about privacy, pass --ignore-column {argument}."
