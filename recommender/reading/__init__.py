"""Reading posts from files. docs/files.md has the formats, columns, options and limits.

The pipeline is `source` (decoded lines), `formats` (a `Table` of named columns), `presets` and
`column_mapping` (the role of each column), `rows` (validated values) and `posts` (a `Folksonomy`).
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recommender.folksonomy import Folksonomy
from recommender.reading.arguments import add_read_arguments, read_options
from recommender.reading.formats import directory, open_table
from recommender.reading.options import ReadOptions
from recommender.reading.posts import build_posts
from recommender.reading.presets import apply_preset
from recommender.reading.report import ReadReport
from recommender.reading.rows import RowReader
from recommender.reading.source import ProgressCallback, open_source
from recommender.reading.table import Table

__all__ = ["ReadOptions", "ReadResult", "add_read_arguments", "read", "read_file", "read_options"]


@dataclass(frozen=True, eq=False)
class ReadResult:
    posts: Folksonomy
    spellings: Sequence[str]  # the most frequent spelling of each of posts.tags
    sha256: str
    _report: ReadReport

    def summary(self) -> list[str]:
        """Return lines that say how the file was read, and what was ignored or skipped."""
        return self._report.format_summary()


def read(path: str | os.PathLike[str], **options: Any) -> Folksonomy:
    """Return the posts in a file or a directory. `options` are the fields of `ReadOptions`."""
    return read_file(path, ReadOptions(**options)).posts


def read_file(
    path: str | os.PathLike[str], options: ReadOptions, progress: ProgressCallback | None = None
) -> ReadResult:
    """Read a file or raise ReadError. `progress` is called with the fraction read so far."""
    return read_reported_file(ReadReport(Path(path)), options, progress)


def read_reported_file(
    report: ReadReport, options: ReadOptions, progress: ProgressCallback | None = None
) -> ReadResult:
    """Read `report.path`. After a ReadError, `report` still has the columns that were found."""
    with _open_path(report, options, progress) as (table, sha256):
        rows = RowReader(apply_preset(table, options), options, report).read()
    report.notes.insert(0, f"Format: {table.format_description}")
    posts, spellings = build_posts(rows, report)
    if report.bad_line_numbers and not options.skip_bad_rows:
        raise report.make_bad_rows_error()
    if not len(posts):
        raise report.make_error("\n".join(["No row has usable tags.", *report.format_summary()]))
    if negative_time_count := int((posts.times < 0).sum()):
        report.notes.append(f"Posts dated before 1970, kept: {negative_time_count:,}")
    return ReadResult(posts, spellings, sha256, report)


@contextmanager
def _open_path(
    report: ReadReport, options: ReadOptions, progress: ProgressCallback | None
) -> Iterator[tuple[Table, str]]:
    """Yield the table at `report.path`, and the SHA-256 of its content."""
    if report.path.is_dir():
        yield directory.open_table(report, progress)
        return
    with open_source(report, options.encoding or "utf-8", progress) as source:
        table = open_table(source, options)
        yield table, source.sha256
        # A byte order mark may have changed `source.encoding` while the rows were read.
        details = [source.encoding.upper()] * table.is_text + ["gzipped"] * source.is_gzipped
        if details:
            table.format_description += f" ({', '.join(details)})"
