"""The diagnostics of one read: notes, counts of skipped input, bad rows and errors."""

from array import array
from bisect import insort
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recommender.errors import ReadError
from recommender.structures import Bools, Ints

MAX_BAD_ROWS_SHOWN = 5
MAX_VALUES_SHOWN = 30
MAX_VALUE_LENGTH_SHOWN = 60


class BadValueError(ValueError):
    """A cell is invalid, which makes its row bad. The message is a full sentence."""


class ReadReport:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)  # how messages refer to the file
        self.position_label = "line"  # what a line number counts; "row" or "record" in some formats
        self.column_names: Sequence[str] = ()
        self.mapping: Sequence[tuple[str, str]] = ()  # (role, column name)
        self.notes: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.bad_line_numbers = array("q")
        self._first_bad_rows: list[tuple[int, str]] = []

    def add_bad_row(self, line_number: int, message: str) -> None:
        self.bad_line_numbers.append(line_number)
        # Columns are validated one at a time, so the calls are not in line order.
        if line_number not in dict(self._first_bad_rows):
            insort(self._first_bad_rows, (line_number, message))
            del self._first_bad_rows[MAX_BAD_ROWS_SHOWN:]

    def get_bad_row_mask(self, line_numbers: Ints) -> Bools:
        return np.isin(line_numbers, self.bad_line_numbers)

    def make_error(self, message: str, line_number: int | None = None) -> ReadError:
        location = f", {self.position_label} {line_number}" if line_number else ""
        return ReadError(f"{self.name}{location}: {message}")

    def make_bad_rows_error(self) -> ReadError:
        line_number, message = self._first_bad_rows[0]
        if other_lines := ", ".join(str(number) for number, _ in self._first_bad_rows[1:]):
            message += f" More bad rows follow, as on {self.position_label} {other_lines}."
        return self.make_error(f"{message} To skip bad rows, pass --skip-bad-rows.", line_number)

    def format_summary(self) -> list[str]:
        lines = [f"Skipped {label}: {count:,}" for label, count in self.skipped.items() if count]
        if self.bad_line_numbers:
            lines.append(f"Skipped bad rows: {len(np.unique(self.bad_line_numbers)):,}")
            lines += [
                f"  {self.position_label} {number}: {message}"
                for number, message in self._first_bad_rows
            ]
        return self.notes + lines


def format_value(text: str) -> str:
    """Quote, escape and truncate a value from the file, for use in a message."""
    is_long = len(text) > MAX_VALUE_LENGTH_SHOWN
    return repr(text[:MAX_VALUE_LENGTH_SHOWN] + "…" if is_long else text)


def format_values(texts: Sequence[str]) -> str:
    omitted_count = len(texts) - MAX_VALUES_SHOWN
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(map(format_value, texts[:MAX_VALUES_SHOWN])) + suffix
