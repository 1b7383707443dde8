"""Encoding an export's rows as CSV or JSON Lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import call
from typing import Any, NamedTuple

import msgspec

from tagsite.core.streaming import encode_csv, escape_formula
from tagsite.research.exports.columns import Column

type Cells = Sequence[Any]


class RowGroup(NamedTuple):
    """Rows that start with the same cells, so that `prefix` is converted only once."""

    prefix: Cells
    suffixes: Sequence[Cells]


class Format(NamedTuple):
    title: str
    media_type: str
    stream: Callable[[Sequence[Column], Iterable[RowGroup]], Iterator[bytes]]


# By column type. `encode_csv` writes None as an empty cell.
_CSV_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "text": lambda cell: cell and escape_formula(cell),
    "integer": lambda cell: cell,
    "number": lambda cell: cell,
    "boolean": {True: "true", False: "false"}.get,
    "time": lambda cell: cell and cell.isoformat(timespec="microseconds"),
    "array": lambda cell: None if cell is None else msgspec.json.encode(cell).decode(),
}


def stream_csv(columns: Sequence[Column], groups: Iterable[RowGroup]) -> Iterator[bytes]:
    converters = [_CSV_CONVERTERS[column.type] for column in columns]
    yield encode_csv([[column.name for column in columns]])
    for prefix, suffixes in groups:
        cells = list(map(call, converters, prefix, strict=False))
        suffix_converters = converters[len(prefix) :]
        yield encode_csv(
            [*cells, *map(call, suffix_converters, suffix, strict=True)] for suffix in suffixes
        )


def stream_json_lines(columns: Sequence[Column], groups: Iterable[RowGroup]) -> Iterator[bytes]:
    row_type = msgspec.defstruct("Row", [column.name for column in columns])
    encoder = msgspec.json.Encoder()
    for prefix, suffixes in groups:
        yield encoder.encode_lines([row_type(*prefix, *suffix) for suffix in suffixes])


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", stream_csv),
    "jsonl": Format("JSON Lines", "application/x-ndjson", stream_json_lines),
}
