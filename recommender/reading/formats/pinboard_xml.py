"""Pinboard's XML export, which Delicious also wrote. `presets` has the roles of its columns."""

from recommender.reading.formats.xml_stream import Element, get_root_name, iter_elements
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Record, Table, build_record_table


def matches(source: Source) -> bool:
    text = source.first_text
    return get_root_name(source) == "posts" and "<post " in text and " href=" in text


def open_table(source: Source, options: ReadOptions) -> Table:
    records = map(_make_record, iter_elements(source, "post"))
    return build_record_table("XML", records, source.report)


def _make_record(post: Element) -> Record:
    return {name: post.get(name) for name in ("href", "description", "extended", "time")} | {
        "tags": post.get("tag"),
        "shared": post.get("shared", "yes"),  # Only private bookmarks need the attribute.
        "private": post.get("private"),
    }
