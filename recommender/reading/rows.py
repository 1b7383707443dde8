"""Reading a `Table` into parsed, validated columns."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from recommender.folksonomy import factorize_strings
from recommender.reading import validation
from recommender.reading.cells import convert_to_tag_cells, convert_to_texts
from recommender.reading.column_mapping import (
    DEFAULT_NAMES,
    TAG_ROLES,
    map_columns,
    normalize_column_name,
    validate_overrides,
)
from recommender.reading.columns import EncodedColumn, TagColumn, TimeColumn, parse_texts
from recommender.reading.options import CONTENT_ROLES, PRIVACY_ROLES, ReadOptions
from recommender.reading.privacy import PrivacyDetector, parse_is_private
from recommender.reading.report import ReadReport, format_value, format_values
from recommender.reading.table import MAX_COLUMNS, Batch, Table
from recommender.structures import Bools, Floats, Ints

# Reading continues after a bad row, so that the error can list several, up to this many.
MAX_BAD_ROWS = 1000


class EncodedTexts(NamedTuple):
    """Row i has `values[codes[i]]`, which is None if its cell is blank or invalid."""

    values: list[str | None]
    codes: Ints


@dataclass
class ParsedRows:
    """Every row of a file, including bad ones. A missing user or resource is UNKNOWN."""

    line_numbers: Ints
    users: list[str]
    user_ids: Ints
    resources: list[str]
    resource_ids: Ints
    titles: EncodedTexts
    descriptions: EncodedTexts | None  # None if the file has no such column
    files: EncodedTexts | None
    times: Floats
    private: Bools
    tag_names: list[str]  # "" for an empty or invalid tag
    tag_ids: Ints  # one for each assignment, sorted by row
    tag_rows: Ints


class RowReader:
    def __init__(self, table: Table, options: ReadOptions, report: ReadReport) -> None:
        self._table, self._options, self._report = table, options, report
        replaced_roles = TAG_ROLES if options.columns.keys() & TAG_ROLES else ()
        self._overrides = {
            role: name
            for role, name in table.columns.items()
            if role not in replaced_roles and name not in options.ignore_columns
        } | dict(options.columns)
        self._column_names: list[str] = []
        self._mapping: list[tuple[str, str]] = []  # (role, column name)
        self._unmapped_names: set[str] = set()  # without those that `options` exclude
        self._row_count = 0
        self._line_number_chunks: list[Ints] = []
        self._columns: dict[tuple[str, str], EncodedColumn] = defaultdict(EncodedColumn)
        self._tags = TagColumn()
        time_unit = options.time_unit or table.time_unit
        self._times = TimeColumn(options.date_order, time_unit, table.parse_time)
        self._privacy_detector = PrivacyDetector()

    def read(self) -> ParsedRows:
        table, report = self._table, self._report
        if table.column_names:
            self._update_mapping(list(table.column_names))
            validate_overrides(self._overrides, dict(self._mapping), self._column_names, report)
        for batch in table.batches:
            self._add_batch(batch)
            if len(report.bad_line_numbers) > MAX_BAD_ROWS and not self._options.skip_bad_rows:
                raise report.make_bad_rows_error()
        if not self._row_count:
            if report.bad_line_numbers:
                raise report.make_bad_rows_error()
            is_untagged = report.skipped["rows without tags"]
            raise report.make_error("No row has tags." if is_untagged else "The file has no rows.")
        validate_overrides(self._overrides, dict(self._mapping), self._column_names, report)
        self._privacy_detector.raise_if_detected(report)
        self._report_mapping()
        return self._parse_columns(np.concatenate(self._line_number_chunks))

    def _update_mapping(self, column_names: list[str]) -> None:
        if len(column_names) > MAX_COLUMNS:
            raise self._report.make_error(f"There are more than {MAX_COLUMNS:,} columns.")
        self._report.column_names = column_names
        ignored_names = [*self._options.ignore_columns, *self._table.ignored_columns]
        ignored_keys = set(map(normalize_column_name, ignored_names))
        for role in PRIVACY_ROLES:
            if self._overrides.get(role) == "":
                ignored_keys.update(DEFAULT_NAMES[role].split())
        names = [
            name
            for name in column_names
            if name in self._overrides.values() or normalize_column_name(name) not in ignored_keys
        ]
        mapping = map_columns(names, self._overrides, self._report)
        for role, name in self._mapping:
            if (role, name) not in mapping:
                raise self._report.make_error(
                    f"Later rows have a different {role} column than {format_value(name)}. "
                    f"Choose with --column {role}=NAME."
                )
        self._column_names, self._mapping = column_names, mapping
        self._report.mapping = mapping
        self._unmapped_names = set(names).difference(name for _, name in mapping)

    def _add_batch(self, batch: Batch) -> None:
        # In JSON Lines a key, such as "private", may first appear on the last line.
        if not self._table.column_names and set(batch.column_names) - set(self._column_names):
            self._update_mapping(list(dict.fromkeys([*self._column_names, *batch.column_names])))
        for role, name in self._mapping:
            self._add_cells(batch, role, name)
        unmapped_names = filter(self._unmapped_names.__contains__, batch.column_names)
        self._privacy_detector.add(batch, unmapped_names)
        self._line_number_chunks.append(np.array(batch.line_numbers, np.int32))
        self._row_count += len(batch.line_numbers)

    def _add_cells(self, batch: Batch, role: str, name: str) -> None:
        def on_error(index: int) -> None:
            message = f"{format_value(name)} contains an array or object instead of text."
            self._report_invalid_cell(role, batch.line_numbers[index], message)

        cells = batch.get_cells(name)
        if role in TAG_ROLES:
            tag_cells = convert_to_tag_cells(cells, on_error)
            self._tags.add(self._row_count, tag_cells, split=role == "tags")
        elif role == "time":
            self._times.add(self._row_count, convert_to_texts(cells, on_error))
        else:
            self._columns[role, name].add(self._row_count, convert_to_texts(cells, on_error))

    def _report_invalid_cell(self, role: str, line_number: int, message: str) -> None:
        """An invalid description or file is dropped, and the rest of its row is used."""
        if role not in CONTENT_ROLES:
            self._report.add_bad_row(line_number, message)
            return
        label = f"invalid {role} values"
        if label not in self._report.skipped:
            position = f"{self._report.position_label} {line_number}"
            self._report.notes.append(f"First invalid {role}, on {position}: {message}")
        self._report.skipped[label] += 1

    def _report_mapping(self) -> None:
        pairs = (f"{role} = {format_value(name)}" for role, name in self._mapping)
        self._report.notes.append(f"Columns: {', '.join(pairs)}")
        mapped_names = {name for _, name in self._mapping}
        if ignored_names := [name for name in self._column_names if name not in mapped_names]:
            self._report.notes.append(f"Columns ignored: {format_values(ignored_names)}")

    def _parse_columns(self, line_numbers: Ints) -> ParsedRows:
        report, lookups, columns = self._report, self._table.lookups, dict(self._mapping)

        def parse_role(role: str, parse: Callable[[str], str | None]) -> EncodedTexts:
            texts, codes = self._columns[role, columns.get(role, "")].finish(self._row_count)
            if role in lookups:
                texts = list(map(lookups[role], texts))
            on_error = partial(self._report_invalid_cell, role)
            values = parse_texts(texts, codes, line_numbers, parse, None, on_error)
            return EncodedTexts(values, codes)

        def parse_ids(role: str) -> tuple[list[str], Ints]:
            values, codes = parse_role(role, validation.validate_id)
            names, ids = factorize_strings(values)
            return names, ids[codes]

        private = self._parse_privacy(line_numbers)
        users, user_ids = parse_ids("user")
        resources, resource_ids = parse_ids("resource")
        titles = parse_role("title", validation.validate_title)
        descriptions = files = None
        if "description" in columns:
            descriptions = parse_role("description", validation.validate_description)
        if "file" in columns:
            directory = str(report.path.absolute().parent)
            files = parse_role("file", partial(validation.validate_path, base_directory=directory))
        times = self._times.finish(columns.get("time", ""), line_numbers, report)
        tag_separator = self._options.tag_separator or self._table.tag_separator
        tag_names, tag_ids, tag_rows = self._tags.finish(
            line_numbers, tag_separator, lookups.get("tag", str), report
        )
        return ParsedRows(
            line_numbers=line_numbers,
            users=users,
            user_ids=user_ids,
            resources=resources,
            resource_ids=resource_ids,
            titles=titles,
            descriptions=descriptions,
            files=files,
            times=times,
            private=private,
            tag_names=tag_names,
            tag_ids=tag_ids,
            tag_rows=tag_rows,
        )

    def _parse_privacy(self, line_numbers: Ints) -> Bools:
        """A row is private if any privacy column says so, or has an invalid value."""
        private = np.zeros(self._row_count, np.bool_)
        for role, name in self._mapping:
            if role in PRIVACY_ROLES:
                texts, codes = self._columns[role, name].finish(self._row_count)
                parse = partial(parse_is_private, role, name)
                flags = parse_texts(
                    texts, codes, line_numbers, parse, True, self._report.add_bad_row
                )
                private |= np.array(flags)[codes]
        return private
