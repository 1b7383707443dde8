"""The TagRec benchmark's format: `"user";"resource";"seconds";"tag,tag";"categories"`."""

import re

from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Table, build_table


def matches(source: Source) -> bool:
    return bool(re.match(r'"[^"]*";"[^"]*";"-?[\d.]*";"', source.first_line))


def open_table(source: Source, options: ReadOptions) -> Table:
    column_names = ["user", "resource", "timestamp", "tags", "categories"]
    rows = ((line_number, _split_line(line)) for line_number, line in source.lines)
    table = build_table("TagRec", column_names, rows, source)
    table.tag_separator = ","
    return table


def _split_line(line: str) -> list[str]:
    cells = line.strip().removesuffix(";").removeprefix('"').removesuffix('"').split('";"')
    return cells if len(cells) < 4 else [*cells[:4], "".join(cells[4:])]
