"""WordPress's export, WXR: an RSS feed with one `item` for each post, page and attachment."""

from html import unescape

from recommender.reading.formats.xml_stream import Element, get_root_name, iter_elements
from recommender.reading.options import ReadOptions
from recommender.reading.source import Source
from recommender.reading.table import Record, Table, build_record_table

_CONTENT = "{http://purl.org/rss/1.0/modules/content/}encoded"
# WXR 1.0 calls the taxonomy "tag". WooCommerce's products have their own.
_TAG_TAXONOMIES = {"post_tag", "tag", "product_tag"}


def matches(source: Source) -> bool:
    return get_root_name(source) == "rss" and "wordpress.org/export/" in source.first_text


def open_table(source: Source, options: ReadOptions) -> Table:
    records = map(_make_record, iter_elements(source, "item"))
    table = build_record_table("WordPress export", records, source.report)
    table.ignored_columns = ["categories"]  # One may be called "Private".
    return table


def _make_record(item: Element) -> Record:
    def get_text(name: str) -> str:
        # The namespace's URL changes with the version of WXR.
        return (item.findtext(f"{{*}}{name}") or "").strip()

    def get_terms(taxonomies: set[str]) -> list[str]:
        terms = (term for term in item.iterfind("category") if term.get("domain") in taxonomies)
        return [unescape(term.text or "") for term in terms]

    # A draft has zeros for its time in UTC.
    times = (get_text("post_date_gmt"), get_text("post_date"))
    return {
        "post_id": get_text("post_id"),
        "link": get_text("link"),
        "tags": get_terms(_TAG_TAXONOMIES),
        "categories": get_terms({"category"}),
        "author": get_text("creator"),
        "date": next((time for time in times if time and not time.startswith("0000")), ""),
        "title": unescape(get_text("title")),
        "description": item.findtext(_CONTENT),
        "private": get_text("status") != "publish" or bool(get_text("post_password")),
    }
