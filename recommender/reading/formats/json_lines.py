"""JSON Lines: one object on each line."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Batch, Table, make_record_batch

# Floats stay strings, so that the id 1.10 does not become 1.1.
decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def matches(source: Source) -> bool:
    """Also match a JSON document, or a stray first line, so that the error names that cause."""
    starts_as_json = re.match(r'\s*\{\s*("|\}|$)', source.first_line)
    object_count = sum(line.startswith('{"') for line in source.head)
    return bool(starts_as_json) or 2 * object_count > len(source.head)


def open_table(source: Source, options: ReadOptions) -> Table:
    if source.first_line.strip() == "{":
        raise source.report.make_error(
            "This is one JSON object, but an array of objects or one object a line is needed. "
            "To extract an array: jq .NAME"
        )
    return Table("JSON Lines", _iter_batches(source))


def _iter_batches(source: Source) -> Iterator[Batch]:
    """Yield one batch for each block of `source`."""
    report = source.report
    line_numbers: list[int] = []
    records: list[dict[str, Any]] = []
    for line_number, line in source.lines:
        try:
            records.append(decode_object(line))
            line_numbers.append(line_number)
        except RecursionError:
            report.add_bad_row(line_number, "The JSON is nested too deeply.")
        except msgspec.DecodeError as error:
            if line.strip():
                report.add_bad_row(line_number, f"The line is not a JSON object ({error}).")
            else:
                report.skipped["empty rows"] += 1
        if line_number == source.line_count:
            yield make_record_batch(line_numbers, records)
            line_numbers, records = [], []
