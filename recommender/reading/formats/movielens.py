"""MovieLens's tags.dat: `user::movie::tag::seconds`. Its tags.csv is ordinary CSV."""

import re
from collections.abc import Iterator

from recommender.reading.formats.csv_tsv import open_csv
from recommender.reading.formats.lookup_files import LookupFile, add_title_lookup
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Table, build_table


def matches(source: Source) -> bool:
    return bool(re.match(r"\d+::\d+::", source.first_line))


def open_table(source: Source, options: ReadOptions) -> Table:
    if "::" not in source.first_line:
        return open_csv(source, options)
    rows = ((line_number, _split_line(line)) for line_number, line in source.lines)
    table = build_table("MovieLens", ["user", "movie", "tag", "timestamp"], rows, source)
    movies = LookupFile("movies.dat", "utf-8", _parse_movies)
    add_title_lookup(table, "movie", movies, source.report, options)
    return table


def _split_line(line: str) -> list[str]:
    # Nothing is escaped, so the tag may contain colons.
    *ids, tag_and_time = line.split("::", 2)
    return ids + tag_and_time.rsplit("::", 1)


def _parse_movies(source: Source) -> Iterator[list[str]]:
    return (line.split("::")[:2] for _, line in source.lines)
