"""Accumulators for whole columns. Each distinct cell is stored and parsed only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, count
from math import nan

import numpy as np

from recommender.errors import TagError
from recommender.normalization import validate_tag_name
from recommender.reading import times
from recommender.reading.cells import TagCell
from recommender.reading.options import DATE_ORDERS, get_separator_name, resolve_separator
from recommender.reading.report import BadValueError, ReadReport, format_value
from recommender.reading.tag_lists import detect_separators, make_splitter, uses_separator
from recommender.structures import Floats, Ints


class EncodedColumn:
    """A dictionary-encoded column. Code 0 is the empty string, which is also the default."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._chunks: list[tuple[int, Ints]] = []

    def add(self, first_row: int, texts: Iterable[str]) -> None:
        self._chunks.append((first_row, np.fromiter(map(self._codes.__getitem__, texts), np.int32)))

    def finish(self, row_count: int) -> tuple[list[str], Ints]:
        """Return the distinct texts and each row's code, and free the column's memory."""
        texts, codes = list(self._codes), np.zeros(row_count, np.int32)
        for first_row, chunk in self._chunks:
            codes[first_row : first_row + len(chunk)] = chunk
        self._codes.clear()
        self._chunks.clear()
        return texts, codes


def parse_texts[T](
    texts: Sequence[str],
    codes: Ints,
    line_numbers: Ints,
    parse: Callable[[str], T],
    fallback: T,
    on_error: Callable[[int, str], None],
) -> list[T]:
    """Return `parse(text)` for each text, or `fallback` if it is invalid.

    `on_error` is called with the line number and the message for each row with an invalid text.
    """
    values, messages = [], {}
    for text in texts:
        try:
            values.append(parse(text))
        except (BadValueError, TagError) as error:
            messages[len(values)] = str(error)
            values.append(fallback)
    if messages:
        for row in np.flatnonzero(np.isin(codes, list(messages))).tolist():
            on_error(int(line_numbers[row]), messages[int(codes[row])])
    return values


class TimeColumn:
    """Unix times are converted batch by batch, because nearly all of them are distinct."""

    def __init__(
        self, date_order: str | None, unit: str | None, parse: Callable[[str], float] | None
    ) -> None:
        self._date_order, self._unit, self._parse = date_order, unit, parse
        self._unparsed = EncodedColumn()
        self._parsed_chunks: list[tuple[int, Floats]] = []

    def add(self, first_row: int, texts: Sequence[str]) -> None:
        seconds = times.parse_unix_times(texts, self._unit)
        if seconds is None:
            self._unparsed.add(first_row, texts)
        else:
            self._parsed_chunks.append((first_row, seconds))

    def finish(self, column_name: str, line_numbers: Ints, report: ReadReport) -> Floats:
        """Return each row's time in Unix seconds, or NaN."""
        texts, codes = self._unparsed.finish(len(line_numbers))

        def find_line_number(text: str) -> int:
            return int(line_numbers[np.argmax(codes == texts.index(text))])

        if not self._date_order and not self._parse:
            self._date_order, ambiguous_date = times.detect_date_order(texts)
            if ambiguous_date:
                raise report.make_error(
                    f"The order of day and month in {format_value(ambiguous_date)} is ambiguous. "
                    "Pass --date-order dmy, mdy or ymd.",
                    find_line_number(ambiguous_date),
                )
        if self._date_order:
            report.notes.append(f"Date order: {self._date_order}")
        values = parse_texts(texts, codes, line_numbers, self._parse_cell, nan, report.add_bad_row)
        if not self._unit and (number := times.find_ambiguous_number(texts, values, column_name)):
            raise report.make_error(
                f"The time {format_value(number)} may be a year, a spreadsheet's day or Unix "
                "seconds. Pass --time-unit years, --time-unit days or --time-unit seconds. "
                "To read the file without times, pass --column time=.",
                find_line_number(number),
            )
        seconds = np.array(values)[codes]
        for first_row, chunk in self._parsed_chunks:
            seconds[first_row : first_row + len(chunk)] = chunk
        return seconds

    def _parse_cell(self, text: str) -> float:
        text = text.strip()
        if times.is_missing(text):
            return nan
        try:
            if len(text) > times.MAX_TIME_LENGTH:
                raise ValueError
            if self._parse:
                return times.validate_seconds(self._parse(text), text)
            seconds = times.parse_time(text, self._date_order or DATE_ORDERS[0], self._unit)
            return times.validate_seconds(seconds, text)
        except BadValueError:
            raise
        except ValueError, ArithmeticError:
            raise BadValueError(
                f"The time {format_value(text)} is neither a full date nor Unix seconds. "
                "To read the file without times, pass --column time=."
            ) from None


class TagColumn:
    """Tag assignments with their rows. Splitting is deferred until the separator is known."""

    def __init__(self) -> None:
        self._tags = EncodedColumn()
        self._assignment_count = 0
        self._row_chunks: list[Ints] = [np.zeros(0, np.int32)]
        self._unsplit_chunks: list[tuple[Ints, Sequence[str]]] = []

    def add(self, first_row: int, cells: Sequence[TagCell], *, split: bool) -> None:
        rows = np.arange(first_row, first_row + len(cells), dtype=np.int32)
        texts = [cell for cell in cells if isinstance(cell, str)]
        if len(texts) < len(cells):
            is_list = [isinstance(cell, list) for cell in cells]
            self._add_lists(rows[is_list], list(compress(cells, is_list)))
            rows = rows[np.logical_not(is_list)]
        if not split:
            self._add_assignments(rows, texts)
        elif texts:
            self._unsplit_chunks.append((rows, texts))

    def finish(
        self,
        line_numbers: Ints,
        separator: str | None,
        lookup: Callable[[str], str],
        report: ReadReport,
    ) -> tuple[list[str], Ints, Ints]:
        """Return the tag names, and each assignment's code and row, sorted by row."""
        if self._unsplit_chunks:
            separator = separator or self._detect_separator(line_numbers, report)
            self._split_cells(line_numbers, separator, report)
        texts, codes = self._tags.finish(self._assignment_count)
        rows = np.concatenate(self._row_chunks)
        self._row_chunks.clear()
        if (rows[1:] < rows[:-1]).any():
            order = np.argsort(rows, kind="stable")
            rows, codes = rows[order], codes[order]

        def parse_tag(text: str) -> str:
            return validate_tag_name(lookup(text))

        names = parse_texts(texts, codes, line_numbers[rows], parse_tag, "", report.add_bad_row)
        return names, codes, rows

    def _detect_separator(self, line_numbers: Ints, report: ReadReport) -> str:
        separators = detect_separators([c for _, cells in self._unsplit_chunks for c in cells])
        if len(separators) == 1:
            return separators[0]
        rarest = separators[-2] if separators[-1] == "none" else separators[-1]
        row, example = next(
            (row, cell)
            for rows, cells in self._unsplit_chunks
            for row, cell in zip(rows, cells, strict=True)
            if uses_separator(cell, rarest)
        )
        choices = " or ".join(f"--tag-separator {name}" for name in separators)
        raise report.make_error(
            f"The tag separator is ambiguous, as in {format_value(example)}. Pass {choices}.",
            line_numbers[row],
        )

    def _split_cells(self, line_numbers: Ints, separator: str, report: ReadReport) -> None:
        report.notes.append(f"Tag separator: {get_separator_name(resolve_separator(separator))}")
        split = make_splitter(separator)

        def split_cell(cell: str) -> list[str]:
            cell = cell.strip()
            return split(cell) if cell else []

        while self._unsplit_chunks:
            rows, cells = self._unsplit_chunks.pop(0)
            tag_lists: list[list[str]] = parse_texts(
                cells, np.arange(len(cells)), line_numbers[rows], split_cell, [], report.add_bad_row
            )
            self._add_lists(rows, tag_lists)

    def _add_lists(self, rows: Ints, tag_lists: Sequence[Sequence[str]]) -> None:
        sizes = list(map(len, tag_lists))
        self._add_assignments(rows.repeat(sizes), chain.from_iterable(tag_lists))

    def _add_assignments(self, rows: Ints, tags: Iterable[str]) -> None:
        self._tags.add(self._assignment_count, tags)
        self._assignment_count += len(rows)
        self._row_chunks.append(rows)
