"""The HetRec 2011 data sets: tab-separated ids, with the names in separate files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from recommender.reading.column_mapping import normalize_column_name
from recommender.reading.delimited import open_delimited
from recommender.reading.formats.lookup_files import LookupFile, add_title_lookup, read_lookup
from recommender.reading.options import ReadOptions
from recommender.reading.report import BadValueError, format_value
from recommender.reading.source import Source
from recommender.reading.table import Batch, Table

TIME_ZONE = "Europe/Madrid"

_HEADER = r"(?i)\W*userID\W+(artist|bookmark|movie)ID\W+tagID\W+(date_)?(day|timestamp)\b"
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def _parse_names(column_name: str, source: Source) -> Iterator[list[str]]:
    """Yield the id and `column_name`, or else the second column. HetRec does not quote cells."""
    rows = (line.split("\t") for _, line in source.lines)
    header = next(rows)
    index = header.index(column_name) if column_name in header else 1
    return (row[:1] + row[index : index + 1] for row in rows)


_TAG_FILE = LookupFile("tags.dat", "latin-1", partial(_parse_names, "tagValue"))
_TITLE_FILES = {
    "artistid": LookupFile("artists.dat", "utf-8", partial(_parse_names, "name")),
    "bookmarkid": LookupFile("bookmarks.dat", "latin-1", partial(_parse_names, "title")),
    "movieid": LookupFile("movies.dat", "latin-1", partial(_parse_names, "title")),
}


def matches(source: Source) -> bool:
    return bool(re.match(_HEADER, source.first_line))


def open_table(source: Source, options: ReadOptions) -> Table:
    report = source.report
    table = open_delimited(source, options.separator, {"tag": "tagID"})
    names = {normalize_column_name(name).removeprefix("date"): name for name in table.column_names}
    resource_key = next((key for key in _TITLE_FILES if key in names), None)
    if resource_key is None or "tagid" not in names:
        raise report.make_error(
            "HetRec's header has userID, artistID, bookmarkID or movieID, and tagID."
        )
    tag_names = read_lookup(_TAG_FILE, "Tag names", report, options)
    if tag_names is None:
        raise report.make_error(
            "The tags are ids, and tags.dat, which names them, is not in the same directory."
        )

    def get_tag_name(tag_id: str) -> str:
        if tag_id.strip() and tag_id.strip() not in tag_names:
            raise BadValueError(f"The tag id {format_value(tag_id)} is not in tags.dat.")
        return tag_names.get(tag_id.strip(), "")

    table.format_description = "HetRec"
    table.columns = {"resource": names[resource_key], "tag": names["tagid"]}
    table.lookups["tag"] = get_tag_name
    table.time_unit = "milliseconds"
    if "year" in names:
        _merge_date_columns(table, [names[part] for part in _DATE_PARTS if part in names])
        report.notes.append(f"Times: local to {TIME_ZONE}")
    add_title_lookup(table, names[resource_key], _TITLE_FILES[resource_key], report, options)
    return table


def _merge_date_columns(table: Table, date_columns: list[str]) -> None:
    """Replace `date_columns` (year, month, day and so on) with one time column."""
    time_column = "+".join(date_columns)
    names = [name for name in table.column_names if name not in date_columns] + [time_column]
    time_zone = ZoneInfo(TIME_ZONE)

    def add_time_column(batch: Batch) -> Batch:
        def get_cells(name: str) -> Sequence[str]:
            if name != time_column:
                return batch.get_cells(name)
            return list(map("-".join, zip(*map(batch.get_cells, date_columns), strict=True)))

        return replace(batch, column_names=names, get_cells=get_cells)

    def parse_time(text: str) -> float:
        year, month, day, hour, minute, second = [*map(int, text.split("-")), 0, 0, 0][:6]
        return datetime(year, month, day, hour, minute, second, tzinfo=time_zone).timestamp()

    table.column_names, table.batches = names, map(add_time_column, table.batches)
    table.columns["time"], table.parse_time = time_column, parse_time
