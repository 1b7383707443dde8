"""Bookmarks as HTML: the Netscape format of browsers, Pinboard and Raindrop, and Pocket's list."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Record, Table, build_record_table

_SIGNATURE = re.compile(r"<!DOCTYPE NETSCAPE-Bookmark|<title>Pocket Export", re.IGNORECASE)
_MILLISECOND_DIGITS = 13


def matches(source: Source) -> bool:
    text = source.first_text.lstrip()
    return text.startswith("<") and bool(_SIGNATURE.search(text, endpos=1000))


def open_table(source: Source, options: ReadOptions) -> Table:
    table = build_record_table("HTML bookmarks", _iter_records(source), source.report)
    table.tag_separator = "comma"
    return table


def _iter_records(source: Source) -> Iterator[Record | None]:
    for record in _parse_bookmarks(source):
        # Untagged bookmarks include scripts and data URLs, which are too long to be ids.
        source.report.skipped["rows without tags"] += not record["tags"]
        yield record if record["tags"] else None


def _parse_bookmarks(source: Source) -> Iterator[Record]:
    parser = _BookmarkParser()
    for text in source.text_chunks:
        parser.feed(text)
        # The last record may continue in the next chunk.
        yield from parser.records[:-1]
        del parser.records[:-1]
    parser.close()
    yield from parser.records


class _BookmarkParser(HTMLParser):
    """Collects `<DT><A ...>title</A><DD>description`. The format closes neither DT nor DD."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[Record] = []
        self._is_after_link = False  # A DD after a heading describes a directory instead.
        self._column: str | None = None  # receives the text

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("dt", "dl", "li", "h1", "h3"):
            self._is_after_link, self._column = False, None
        elif tag == "dd" and self._is_after_link:
            self._column = "description"
        elif tag == "a" and self._column != "description":
            self._is_after_link, self._column = True, "title"
            self.records.append(_make_record(dict(attrs)))

    def handle_endtag(self, tag: str) -> None:
        if tag == "dl" or (tag == "a" and self._column == "title"):
            self._column = None

    def handle_data(self, data: str) -> None:
        if self._column:
            self.records[-1][self._column] += data


def _make_record(attributes: dict[str, str | None]) -> Record:
    time = attributes.get("add_date") or attributes.get("time_added") or ""
    return {
        "url": attributes.get("href"),
        "tags": attributes.get("tags"),
        "title": "",
        "description": "",
        # 0 means unknown, and some exporters write microseconds.
        "added": "" if time == "0" else time[:_MILLISECOND_DIGITS] if time.isdecimal() else time,
        "private": attributes.get("private"),
    }
