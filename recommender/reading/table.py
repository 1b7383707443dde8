"""`Table`, which every format produces: named columns, delivered in batches of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain
from typing import Any

from recommender.reading.report import ReadReport
from recommender.reading.source import Source

MAX_COLUMNS = 20_000
BATCH_SIZE = 500  # rows, in a format that is not read by lines

NumberedRow = tuple[int, list[str]]  # a line number and the cells that start on that line
Record = dict[str, Any]  # column name -> cell


@dataclass
class Batch:
    """Consecutive rows. A cell is a string or any JSON value, with None for a missing one."""

    line_numbers: list[int]
    column_names: Sequence[str]
    get_cells: Callable[[str], Sequence[Any]]  # takes a column name


@dataclass
class Table:
    """A file's rows, and the defaults that its format sets. `ReadOptions` override those."""

    format_description: str
    batches: Iterator[Batch]
    column_names: Sequence[str] = ()  # empty if each row names its own columns
    columns: dict[str, str] = field(default_factory=dict)  # role -> column name
    lookups: dict[str, Callable[[str], str]] = field(default_factory=dict)  # role -> (id -> name)
    parse_time: Callable[[str], float] | None = None
    tag_separator: str | None = None
    time_unit: str | None = None
    ignored_columns: Sequence[str] = ()
    is_text: bool = True


def make_record_batch(line_numbers: list[int], records: list[Record]) -> Batch:
    column_names = list(dict.fromkeys(chain.from_iterable(records)))
    return Batch(line_numbers, column_names, lambda name: [record.get(name) for record in records])


def build_record_table(
    format_description: str, records: Iterable[Record | None], report: ReadReport
) -> Table:
    """Build a table from a document's records, of which None is one that has been reported.

    Records are numbered by position, because a whole document may be on one line.
    """
    report.position_label = "record"
    numbered = ((number, record) for number, record in enumerate(records, 1) if record is not None)
    batches = (
        make_record_batch([number for number, _ in batch], [record for _, record in batch])
        for batch in batched(numbered, BATCH_SIZE, strict=False)
    )
    return Table(format_description, batches)


def build_table(
    format_description: str, column_names: list[str], rows: Iterable[NumberedRow], source: Source
) -> Table:
    """Build a table from rows of text. Rows of the wrong width are reported as bad."""
    return Table(format_description, _iter_batches(rows, column_names, source), column_names)


def _iter_batches(rows: Iterable[NumberedRow], names: list[str], source: Source) -> Iterator[Batch]:
    """Yield about one batch for each block of `source`, which bounds a batch's memory."""
    width = len(names)
    column_indices = {name: index for index, name in reversed(list(enumerate(names)))}

    def make_batch(line_numbers: list[int], cells: list[str]) -> Batch:
        return Batch(line_numbers, names, lambda name: cells[column_indices[name] :: width])

    line_numbers: list[int] = []
    cells: list[str] = []
    block_end = source.line_count
    for line_number, row in rows:
        is_regular = len(row) == width and row[0].strip() and row != names
        if is_regular or _trim_or_report(row, names, line_number, source.report):
            line_numbers.append(line_number)
            cells += row
        if line_number > block_end:
            yield make_batch(line_numbers, cells)
            line_numbers, cells = [], []
            block_end = source.line_count or line_number + BATCH_SIZE
    yield make_batch(line_numbers, cells)


def _trim_or_report(row: list[str], names: list[str], line_number: int, report: ReadReport) -> bool:
    """Delete blank cells past the last column and return True, or report `row` as unusable."""
    width = len(names)
    if not "".join(row).strip():
        report.skipped["empty rows"] += 1
    elif row[:width] == names:
        report.skipped["repeats of the header"] += 1
    elif len(row) < width or "".join(row[width:]).strip():
        hint = " A value that contains the separator needs quotes." if len(row) > width else ""
        report.add_bad_row(line_number, f"Expected {width} fields but found {len(row)}.{hint}")
    else:
        del row[width:]
        return True
    return False
