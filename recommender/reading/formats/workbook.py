"""Excel (XLSX, XLS) and OpenDocument (ODS) workbooks."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import islice
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import python_calamine as calamine

from recommender.reading.column_mapping import TAG_ROLES, find_candidate_columns
from recommender.reading.delimited import MAX_LINES_ABOVE_HEADER
from recommender.reading.options import ReadOptions
from recommender.reading.report import ReadReport, format_value, format_values
from recommender.reading.source import CHUNK_SIZE, Source, validate_expansion
from recommender.reading.table import NumberedRow, Table, build_table

# calamine allocates every cell between a sheet's corners, and aborts the process if it cannot.
MAX_CELLS = 30_000_000

_ZIP_SIGNATURE, _OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBER = re.compile(rb"xl/(?:work|_rels|styles|theme|shared)|opendocument\.spreadsheet")
_CELL_REFERENCE = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,10})[^<>]*+(?<!/)>""")


class _Header(NamedTuple):
    has_tags: bool
    has_resource: bool
    row_number: int
    names: list[str]


def matches(source: Source) -> bool:
    data = source.first_bytes
    if data.startswith(_ZIP_SIGNATURE):
        return bool(_WORKBOOK_MEMBER.search(data)) or b"META-INF/manifest.xml" in data[:100]
    return data.startswith(_OLE_SIGNATURE)


def open_table(source: Source, options: ReadOptions) -> Table:
    report = source.report
    report.position_label = "row"
    content = b"".join(source.byte_chunks)
    try:
        if content.startswith(_ZIP_SIGNATURE):
            _validate_archive(ZipFile(io.BytesIO(content)), source)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet, header = _select_sheet(workbook, options, report)
    except calamine.PasswordError:
        raise report.make_error("The workbook is encrypted. Save it without a password.") from None
    except (calamine.CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        message = f"This is a corrupt workbook or another kind of document ({error})."
        raise report.make_error(message) from None
    report.skipped["rows above the header"] += header.row_number - 1
    rows = islice(_iter_rows(sheet), header.row_number, None)
    table = build_table(f"workbook, sheet {format_value(sheet.name)}", header.names, rows, source)
    table.is_text = False
    return table


def _validate_archive(archive: ZipFile, source: Source) -> None:
    members = archive.infolist()
    validate_expansion(sum(member.file_size for member in members), source.file_size, source.report)
    if "xl/workbook.bin" in archive.namelist():
        raise source.report.make_error("This is an XLSB workbook. Save it as XLSX.")
    for member in members:
        row_count, column_count, tail = 0, 0, b""
        with archive.open(member) as file:
            while chunk := file.read(CHUNK_SIZE):
                if references := _CELL_REFERENCE.findall(tail + chunk):
                    letters, numbers = map(set, zip(*references, strict=True))
                    row_count = max(row_count, *map(int, numbers))
                    column_count = max(column_count, *map(_parse_column_letters, letters))
                tail = chunk[-1000:]
        if row_count * column_count > MAX_CELLS:
            raise source.report.make_error(
                f"A sheet spans {row_count:,} rows and {column_count:,} columns; the limit is "
                f"{MAX_CELLS:,} cells. Delete any stray cell outside the table, or save it as CSV."
            )


def _parse_column_letters(letters: bytes) -> int:
    digits = enumerate(reversed(letters[:7].upper()))
    return sum((letter - ord("A") + 1) * 26**power for power, letter in digits)


def _select_sheet(
    workbook: calamine.CalamineWorkbook, options: ReadOptions, report: ReadReport
) -> tuple[calamine.CalamineSheet, _Header]:
    """Return `options.sheet`, or else the one visible sheet with tags, or else the first one."""
    if options.sheet and options.sheet not in workbook.sheet_names:
        raise report.make_error(
            f"--sheet names no sheet. The workbook has {format_values(workbook.sheet_names)}."
        )
    visible_names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible
        and sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    candidates = []
    for name in [options.sheet] if options.sheet else visible_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if header := _find_header(sheet, options.columns):
            candidates.append((sheet, header))
    if not candidates:
        raise report.make_error("The workbook is empty.")
    usable = [pair for pair in candidates if pair[1].has_tags and pair[1].has_resource]
    if len(usable) > 1:
        names = format_values([sheet.name for sheet, _ in usable])
        raise report.make_error(f"The sheets {names} all have tags. Choose one with --sheet NAME.")
    return (usable or candidates)[0]


def _find_header(sheet: calamine.CalamineSheet, overrides: Mapping[str, str]) -> _Header | None:
    """Return the first row that names the required columns, or else the first of the widest."""
    headers = []
    for row_number, row in islice(_iter_rows(sheet), MAX_LINES_ABOVE_HEADER + 1):
        names = [name.strip() for name in row]
        roles = find_candidate_columns(names, overrides).keys()
        if width := sum(map(bool, names)):
            has_tags = width > 1 and bool(roles & TAG_ROLES)
            header = _Header(has_tags, "resource" in roles, row_number, names)
            headers.append(((has_tags, header.has_resource if has_tags else width), header))
    return max(headers, key=lambda pair: pair[0])[1] if headers else None


def _iter_rows(sheet: calamine.CalamineSheet) -> Iterator[NumberedRow]:
    if sheet.start is not None:
        # Errors are kept as text, so that #N/A in a privacy column is not read as blank.
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        for row_number, row in enumerate(rows, 1):
            yield row_number, list(map(_format_cell, row))


def _format_cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat()
    return value.value if isinstance(value, calamine.CellError) else str(value)
