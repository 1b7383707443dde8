"""Parsing numbers and dates into Unix seconds."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from math import isnan

import numpy as np

from recommender.reading.options import DATE_ORDERS
from recommender.reading.report import BadValueError, format_value
from recommender.structures import Floats

MAX_TIME_LENGTH = 100
MIN_SECONDS = datetime(1, 1, 1, tzinfo=UTC).timestamp()
MAX_SECONDS = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
# As seconds this is the year 5138, and as milliseconds 1973.
MIN_MILLISECONDS = 1e11
# Below this, which is March 1973 in Unix seconds, a number probably has another unit.
MIN_PLAUSIBLE_SECONDS = 1e8
# Spreadsheets count days from 30 December 1899. This is 1 January 1970.
SPREADSHEET_EPOCH = 25_569
# The ranges of years, of a spreadsheet's days from 1954 to 2064, and of months written as YYYYMM.
CALENDAR_RANGES = ((1500, 2101), (20_000, 60_000), (190_000, 210_013))

_MISSING = {"", "null", "none", "nan", "nat", "na", "n/a", "\\n"}
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{6})?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:年] ?(\d\d?)[-/.:月] ?(\d\d?)(?!\d)日?")
_ANY_ORDER = re.compile(r"(?<![\d:.])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def parse_unix_times(texts: Sequence[str], unit: str | None) -> Floats | None:
    """A vectorised `parse_time`. Return None unless all `texts` are seconds or milliseconds."""
    if unit in ("days", "years") or not "".join(texts).isdecimal():
        return None
    try:
        numbers = np.array(texts, np.float64)
    except ValueError:
        return None
    upper_bound = MIN_MILLISECONDS if unit == "seconds" else 1e13
    if numbers.min() < MIN_PLAUSIBLE_SECONDS or numbers.max() >= upper_bound:
        return None
    in_milliseconds = unit == "milliseconds" or numbers >= MIN_MILLISECONDS
    return numbers / np.where(in_milliseconds, 1000, 1)


def parse_time(text: str, order: str, unit: str | None) -> float:
    """Raise ValueError or OverflowError if `text` is not a time. The default zone is UTC."""
    if unit in (None, "years") and (compact := _COMPACT_DATE.fullmatch(text)):
        text = f"{compact[1]}T{compact[2] or '00'}"
    elif _NUMBER.fullmatch(text):
        number = float(text)
        if unit == "years":
            if not number.is_integer():
                raise BadValueError(f"The time {format_value(text)} is not a whole year.")
            return datetime(int(number), 1, 1, tzinfo=UTC).timestamp()
        if unit == "days":
            return round((number - SPREADSHEET_EPOCH) * 86_400)
        if unit == "milliseconds" or (unit is None and abs(number) >= MIN_MILLISECONDS):
            return number / 1000
        return number
    elif match := _YEAR_FIRST.match(text):
        text = date(*map(int, match.groups())).isoformat() + text[match.end() :]
    elif match := _ANY_ORDER.search(text):
        day = _make_date(match.group(1, 3, 4), order)
        if day is None:
            raise BadValueError(f"The date {format_value(text)} does not fit --date-order {order}.")
        text = f"{day} {text[: match.start()]}{text[match.end() :].lstrip(', T')}".strip()
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        parsed = _parse_with_dateutil(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def detect_date_order(texts: Iterable[str]) -> tuple[str | None, str | None]:
    """Return the order that fits most dates like 01/02/2024, and any still ambiguous date."""
    matches = (_ANY_ORDER.search(text) for text in texts if not _YEAR_FIRST.match(text.strip()))
    texts_by_parts = {match.group(1, 3, 4): match.string for match in matches if match}
    if not texts_by_parts:
        return None, None
    dates = {order: [_make_date(parts, order) for parts in texts_by_parts] for order in DATE_ORDERS}
    best = min(dates, key=lambda order: dates[order].count(None))
    for other_dates in dates.values():
        for text, best_date, other_date in zip(
            texts_by_parts.values(), dates[best], other_dates, strict=True
        ):
            if best_date != other_date and other_dates.count(None) == dates[best].count(None):
                return best, text
    return best, None


def find_ambiguous_number(
    texts: Sequence[str], seconds: Sequence[float], column_name: str
) -> str | None:
    """Return a number in `texts` that was parsed as `seconds` near 1970 but may be a date.

    Small numbers are accepted only as sequence numbers: in a column that is not named as a date,
    contains no dates, and does not lie wholly within one of `CALENDAR_RANGES`.
    """
    small_numbers, has_dates = {}, False
    for text, value in zip(texts, seconds, strict=True):
        if not isnan(value):
            if not _NUMBER.fullmatch(text.strip()) or _COMPACT_DATE.fullmatch(text.strip()):
                has_dates = True
            elif 0 < float(text) < MIN_PLAUSIBLE_SECONDS:
                small_numbers[text] = value
    if not small_numbers:
        return None
    minimum, maximum = min(small_numbers.values()), max(small_numbers.values())
    is_in_calendar_range = any(low <= minimum and maximum < high for low, high in CALENDAR_RANGES)
    is_named_date = re.search("(?<!up)date|year", column_name, re.IGNORECASE)
    is_ambiguous = has_dates or is_named_date or is_in_calendar_range
    return next(iter(small_numbers)) if is_ambiguous else None


def validate_seconds(seconds: float, text: str) -> float:
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise BadValueError(f"The time {format_value(text)} is outside the years 1 to 9999.")
    return seconds


def _make_date(numbers: Sequence[str], order: str) -> date | None:
    parts = dict(zip(order, numbers, strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900  # POSIX's rule
    try:
        return date(year, int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    except ValueError:
        return None


def _parse_with_dateutil(text: str) -> datetime:
    from dateutil import parser

    if not re.search(r"^\d{4}-\d\d-\d\d|[A-Za-z]{3}", text):
        raise ValueError("dateutil would guess the order of day and month.")
    # dateutil reads GMT+1 as an hour behind, as POSIX does, where people mean an hour ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)|\(.*\)$", "", text)
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)
    first, second = (
        parser.parse(text, default=default, tzinfos=_get_utc_offset) for default in defaults
    )
    if first != second:
        raise ValueError("The year, month or day is missing.")
    return first


def _get_utc_offset(name: str | None, offset: int | None) -> int:
    if offset is None and name is not None and name not in _ZONE_HOURS:
        raise BadValueError(f"The time zone {name} is ambiguous. Write an offset, such as +01:00.")
    return offset if offset is not None else 3600 * _ZONE_HOURS[name or "UTC"]
