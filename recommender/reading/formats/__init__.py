"""The table of file formats. A new format is one module here and one line below."""

from collections.abc import Callable
from typing import NamedTuple

from recommender.reading.formats import (
    bookmarks,
    csv_tsv,
    hetrec,
    json_array,
    json_lines,
    movielens,
    pinboard_xml,
    stack_exchange,
    tagrec,
    unsupported,
    wordpress,
    workbook,
)
from recommender.reading.options import ReadOptions, validate_choice
from recommender.reading.source import Source
from recommender.reading.table import Table


class Format(NamedTuple):
    matches: Callable[[Source], bool]  # must not consume `source.lines`
    open_table: Callable[[Source, ReadOptions], Table]


# The keys are the values of --format. Without that option, the first format that matches is used.
DOCUMENT_FORMATS = {
    "workbook": Format(workbook.matches, workbook.open_table),
    "json": Format(json_array.matches, json_array.open_table),
    "bookmarks": Format(bookmarks.matches, bookmarks.open_table),
    "wxr": Format(wordpress.matches, wordpress.open_table),
    "pinboard-xml": Format(pinboard_xml.matches, pinboard_xml.open_table),
    "stack-exchange": Format(stack_exchange.matches, stack_exchange.open_table),
}
# These are tried last, because reading `source.head` consumes `source.text_chunks`.
LINE_FORMATS = {
    "jsonl": Format(json_lines.matches, json_lines.open_table),
    "hetrec": Format(hetrec.matches, hetrec.open_table),
    "movielens": Format(movielens.matches, movielens.open_table),
    "tagrec": Format(tagrec.matches, tagrec.open_table),
    "csv": Format(lambda source: True, csv_tsv.open_csv),
    "tsv": Format(lambda source: False, csv_tsv.open_tsv),  # "csv" also detects tabs.
}
FORMATS = DOCUMENT_FORMATS | LINE_FORMATS


def open_table(source: Source, options: ReadOptions) -> Table:
    validate_choice("--format", options.format, FORMATS)
    if not source.first_text.strip():
        raise source.report.make_error("The file is empty.")
    name = options.format or _detect_format(source)
    return FORMATS[name].open_table(source, options)


def _detect_format(source: Source) -> str:
    if name := next(
        (name for name, entry in DOCUMENT_FORMATS.items() if entry.matches(source)), ""
    ):
        return name
    unsupported.raise_if_recognized(source)
    return next(name for name, entry in LINE_FORMATS.items() if entry.matches(source))
