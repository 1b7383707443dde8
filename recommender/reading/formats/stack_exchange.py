"""`Posts.xml` of a Stack Exchange data dump: one `row` for each question and answer."""

from collections.abc import Iterator

from recommender.reading.formats.xml_stream import get_root_name, iter_elements
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Record, Table, build_record_table

_QUESTION_TYPE = "1"


def matches(source: Source) -> bool:
    return get_root_name(source) == "posts" and "PostTypeId=" in source.first_text


def open_table(source: Source, options: ReadOptions) -> Table:
    return build_record_table("Stack Exchange posts", _iter_records(source), source.report)


def _iter_records(source: Source) -> Iterator[Record | None]:
    for row in iter_elements(source, "row"):
        if row.get("PostTypeId") != _QUESTION_TYPE:
            source.report.skipped["posts that are not questions"] += 1
            yield None
            continue
        tags = row.get("Tags", "")  # "<a><b>", or "|a|b|" in later dumps
        yield {
            "Id": row.get("Id"),
            "Tags": tags[1:-1].replace("><", "|").split("|") if tags else [],
            "OwnerUserId": row.get("OwnerUserId"),
            "CreationDate": row.get("CreationDate"),
            "Title": row.get("Title"),
            "description": row.get("Body"),
            "private": bool(row.get("DeletionDate")),
        }
