"""Parsing delimited text: finding the header and the separator, and splitting lines into cells."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from recommender.reading.column_mapping import find_candidate_columns
from recommender.reading.options import get_separator_name, resolve_separator
from recommender.reading.report import ReadReport
from recommender.reading.source import MAX_LINE_LENGTH, Source
from recommender.reading.table import MAX_COLUMNS, NumberedRow, Table, build_table

MAX_LINES_ABOVE_HEADER = 30
DEFAULT_SEPARATORS = ",\t;|"

NumberedLine = tuple[int, str]


def open_delimited(source: Source, separator: str | None, overrides: Mapping[str, str]) -> Table:
    """`overrides` maps roles to column names, which helps to recognise the header."""
    report = source.report
    if separator:
        separator = resolve_separator(separator)
    elif declaration := re.fullmatch(r'"?sep=([^"])"?', source.head[0]):
        separator = declaration[1]
    header_index, separator = find_header(source, separator or DEFAULT_SEPARATORS, overrides)
    report.skipped["lines above the header"] += len(list(islice(source.lines, header_index)))
    rows = split_rows(source.lines, separator, report)
    header = next(rows, None)
    if header is None or report.bad_line_numbers:
        raise report.make_error("The header has a misplaced quote.", header_index + 1)
    names = [name.strip() for name in header[1]]
    while len(names) > 1 and not names[-1]:
        names.pop()
    format_name = "TSV" if separator == "\t" else "CSV"
    description = f"{format_name}, columns separated by {get_separator_name(separator)}"
    return build_table(description, names, rows, source)


def find_header(source: Source, separators: str, overrides: Mapping[str, str]) -> tuple[int, str]:
    """Return the header's index in `source.head`, and which of `separators` it uses."""
    # The limit is global to the process, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    scores: dict[tuple[int, str], tuple[int, ...]] = {}
    for index, line in enumerate(source.head[: MAX_LINES_ABOVE_HEADER + 1]):
        for separator in separators if line.strip() else "":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            del names[MAX_COLUMNS:]
            roles = find_candidate_columns(names, overrides).keys()
            if len(names) > 1 and roles & {"tag", "tags"}:
                scores[index, separator] = ("resource" in roles, -index, len(roles))
            else:
                # If no line is a usable header, the error should list the first line's columns.
                scores[index, separator] = (-1, -index, len(names), -separators.index(separator))
    best_score = max(scores.values(), default=None)
    best = [candidate for candidate, score in scores.items() if score == best_score]
    if len(best) != 1:
        message = "The header and its separator are ambiguous. Name the separator with --separator."
        raise source.report.make_error(message, best[0][0] + 1 if best else 1)
    return best[0]


def split_rows(
    lines: Iterator[NumberedLine], separator: str, report: ReadReport
) -> Iterator[NumberedRow]:
    dialect = csv.reader((), delimiter=separator, skipinitialspace=True, strict=True).dialect

    def parse_single_line(line: str) -> list[str] | None:
        try:
            return next(csv.reader((line.rstrip(" "),), dialect)) or [""]
        except csv.Error:
            return None

    for line_number, line in lines:
        if row := parse_single_line(line) if '"' in line else line.split(separator):
            yield line_number, row
            continue
        consumed = [(line_number, line)]
        try:
            yield line_number, next(csv.reader(_iter_record_lines(consumed, lines), dialect))
        except csv.Error:
            # Parse each line separately, so that a stray quote invalidates only its own row.
            for line_number, line in consumed:
                if row := parse_single_line(line):
                    yield line_number, row
                elif separator == "\t":  # Many programs write TSV without quoting.
                    yield line_number, line.split(separator)
                else:
                    message = "A quote is not closed, or text follows the closing quote."
                    report.add_bad_row(line_number, message)


def _iter_record_lines(
    consumed: list[NumberedLine], remaining: Iterator[NumberedLine]
) -> Iterator[str]:
    """Yield the last line of `consumed`, then lines of `remaining`, appending each to it."""
    record_length = 0
    while True:
        line = consumed[-1][1]
        # The csv module rejects spaces after a closing quote.
        trimmed = line.rstrip(" ")
        yield (trimmed if trimmed.endswith('"') else line) + "\n"
        record_length += len(line) + 1
        if record_length > MAX_LINE_LENGTH or not (next_line := next(remaining, None)):
            return
        consumed.append(next_line)
