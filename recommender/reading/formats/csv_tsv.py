"""CSV and TSV with a header."""

from collections.abc import Iterator
from dataclasses import replace

from recommender.reading.column_mapping import find_candidate_columns, normalize_column_name
from recommender.reading.delimited import open_delimited
from recommender.reading.formats.lookup_files import LookupFile, add_title_lookup
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Table


def open_csv(source: Source, options: ReadOptions) -> Table:
    """A file with a `movieId` column and no titles takes them from MovieLens's movies.csv."""
    table = open_delimited(source, options.separator, options.columns)
    candidates = find_candidate_columns(table.column_names, options.columns)
    resource_column = candidates.get("resource", [""])[0]
    if normalize_column_name(resource_column) == "movieid" and "title" not in candidates:
        movies = LookupFile("movies.csv", "utf-8", _parse_movies)
        add_title_lookup(table, resource_column, movies, source.report, options)
    return table


def open_tsv(source: Source, options: ReadOptions) -> Table:
    return open_csv(source, replace(options, separator=options.separator or "tab"))


def _parse_movies(source: Source) -> Iterator[list[str]]:
    table = open_delimited(source, None, {"tag": "title"})
    candidates = find_candidate_columns(table.column_names, {})
    if not candidates.keys() >= {"resource", "title"}:
        raise source.report.make_error("Expected the columns movieId and title.", 1)
    for batch in table.batches:
        ids, titles = (batch.get_cells(candidates[role][0]) for role in ("resource", "title"))
        yield from map(list, zip(ids, titles, strict=True))
