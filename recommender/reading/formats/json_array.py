"""A JSON array of objects."""

import re
from collections.abc import Iterator

import msgspec

from recommender.reading.formats.json_lines import decode_object
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Record, Table, build_record_table


def matches(source: Source) -> bool:
    return bool(re.match(r'\s*\[\s*[\[\]{"]', source.first_text))


def open_table(source: Source, options: ReadOptions) -> Table:
    return build_record_table("JSON array", _iter_records(source), source.report)


def _iter_records(source: Source) -> Iterator[Record | None]:
    content = bytearray()
    for text in source.text_chunks:
        content += text.encode()
    try:
        # `Raw` items are views of `content`, so only one batch of objects exists at a time.
        items = msgspec.json.decode(content, type=list[msgspec.Raw])
        for number, item in enumerate(items, 1):
            try:
                yield decode_object(item)
            except msgspec.ValidationError as error:
                source.report.add_bad_row(number, f"The item is not a JSON object ({error}).")
                yield None
    except RecursionError:
        raise source.report.make_error("The JSON is nested too deeply.") from None
    except msgspec.DecodeError as error:
        raise source.report.make_error(f"This is not a valid JSON array: {error}.") from None
