"""Files in the same directory as the data file that map its ids to names."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from recommender.reading.options import ReadOptions
from recommender.reading.report import ReadReport
from recommender.reading.source import Source, open_source
from recommender.reading.table import Table


class LookupFile(NamedTuple):
    name: str
    default_encoding: str
    parse: Callable[[Source], Iterator[list[str]]]  # yields [id, name] for each valid row


def read_lookup(
    file: LookupFile, label: str, report: ReadReport, options: ReadOptions
) -> dict[str, str] | None:
    """Return id -> name from `file` or its gzipped form, or None if neither exists."""
    paths = (report.path.with_name(file.name + suffix) for suffix in ("", ".gz"))
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        return None
    with open_source(ReadReport(path), options.encoding or file.default_encoding) as source:
        rows = [row for row in file.parse(source) if "".join(row).strip()]
    report.notes.append(f"{label}: from {path.name} ({source.encoding.upper()})")
    bad_row_count = len(source.report.bad_line_numbers) + sum(len(row) != 2 for row in rows)
    report.skipped[f"unreadable rows of {path.name}"] += bad_row_count
    return {row[0].strip(): row[1] for row in rows if len(row) == 2}


def add_title_lookup(
    table: Table, resource_column: str, file: LookupFile, report: ReadReport, options: ReadOptions
) -> None:
    """Make `table` take its titles from `file`, unless `options` map the title role."""
    if "title" in options.columns:
        return
    titles = read_lookup(file, "Titles", report, options)
    if titles is None:
        report.notes.append(f"Titles: none, as {file.name} is not in the same directory")
        return
    table.columns |= {"resource": resource_column, "title": resource_column}
    table.lookups["title"] = lambda resource_id: titles.get(resource_id.strip(), "")
