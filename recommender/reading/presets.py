"""The column roles of other tools' exports, which are recognised by their column names.

A preset applies to any format, so an export reads the same after it is saved as a workbook.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from recommender.reading.column_mapping import normalize_column_name
from recommender.reading.options import ReadOptions
from recommender.reading.table import Batch, Table


@dataclass(frozen=True)
class Preset:
    name: str
    required_columns: str  # separated by spaces
    # Role -> columns, separated by spaces. Each row uses the first of them that has a value.
    columns: Mapping[str, str]
    tag_separator: str
    json_tag_separator: str | None = None  # if it differs in JSON
    ignored_columns: Sequence[str] = ()


PRESETS = [
    Preset(
        "Pinboard",
        "href description extended",
        {"resource": "href", "title": "description", "description": "extended"},
        "space",
    ),
    Preset(
        "Pocket",
        "title url time_added tags status",
        {"time": "time_added"},
        "pipe",
        ignored_columns=["status"],  # "unread" or "archive"
    ),
    Preset(
        "Raindrop",
        "note excerpt url tags created",
        {"description": "note excerpt"},
        "comma",
        ignored_columns=["folder"],
    ),
    Preset(
        "Freesound",
        "audio_filename tags",
        {"resource": "audio_filename", "file": "audio_filename", "title": "name audio_filename"},
        "space-or-comma",
    ),
    Preset(
        "ExifTool",
        "SourceFile",
        {
            "resource": "SourceFile",
            "file": "SourceFile",
            "tags": "Subject Keywords",
            "title": "Title ObjectName FileName",
            "description": "Description Caption-Abstract ImageDescription",
            "time": "DateTimeOriginal CreateDate",
            "user": "Creator By-line Artist",
        },
        "comma",
        json_tag_separator="none",  # Several keywords are an array, and one is a string.
    ),
]


def apply_preset(table: Table, options: ReadOptions) -> Table:
    """Set the defaults of `table` from the preset that matches its columns, if there is one."""
    names = table.column_names
    if not names and (first_batch := next(table.batches, None)):
        names, table.batches = first_batch.column_names, chain([first_batch], table.batches)
    preset = next((preset for preset in PRESETS if _matches(preset, names)), None)
    if not preset:
        return table
    table.format_description += f", from {preset.name}"
    table.ignored_columns = preset.ignored_columns
    is_json = not table.column_names
    table.tag_separator = (is_json and preset.json_tag_separator) or preset.tag_separator

    merged_columns = {}
    for role, candidates in preset.columns.items():
        present_names = _find_columns(candidates, names)
        if is_json and " " in candidates:  # A key may first appear in a later record.
            present_names = candidates.split()
        name = " or ".join(present_names)
        if len(present_names) > 1 or (present_names and role == "time"):
            merged_columns[name] = role
        if name and options.columns.get(role, name) == name:
            table.columns[role] = name
    if table.column_names:
        table.column_names = [*names, *(name for name in merged_columns if name not in names)]
    table.batches = (_add_merged_columns(batch, merged_columns, preset) for batch in table.batches)
    return table


def _matches(preset: Preset, names: Sequence[str]) -> bool:
    if preset.name == "ExifTool":
        # Other tables also have a column such as "source_file", so this match is exact.
        return "SourceFile" in names[:1] and not _find_columns("tag tags", names)
    return all(_find_columns(name, names) for name in preset.required_columns.split())


def _find_columns(candidates: str, names: Sequence[str]) -> list[str]:
    """Return the `names` that match `candidates`, in order. `exiftool -G` prefixes a group."""
    keys = {name: normalize_column_name(name.rpartition(":")[2]) for name in names}
    return [
        name
        for candidate in map(normalize_column_name, candidates.split())
        for name, key in keys.items()
        if key == candidate
    ]


def _add_merged_columns(batch: Batch, roles: Mapping[str, str], preset: Preset) -> Batch:
    """`roles` maps the name of each merged column to its role."""

    def get_cells(name: str) -> Sequence[Any]:
        if not (role := roles.get(name)):
            return batch.get_cells(name)
        columns = map(batch.get_cells, _find_columns(preset.columns[role], batch.column_names))
        rows = zip(batch.line_numbers, *columns, strict=True)
        return [_choose_cell(role, cells) for _, *cells in rows]

    return Batch(batch.line_numbers, list(dict.fromkeys([*batch.column_names, *roles])), get_cells)


def _choose_cell(role: str, cells: Sequence[Any]) -> Any:
    # A camera whose clock is not set writes zeros or spaces for the digits of the time.
    pattern = "[1-9]" if role == "time" else r"\S"
    for cell in cells:
        if isinstance(cell, list) and role != "tags":
            return ", ".join(map(str, cell))
        if cell is not None and re.search(pattern, str(cell)):
            return cell
    return None
