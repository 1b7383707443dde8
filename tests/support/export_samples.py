"""Writers of synthetic exports. Each takes posts and returns the content of a file."""

import csv
import io
import json
from collections import namedtuple
from datetime import UTC, datetime
from html import escape
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl

SamplePost = namedtuple("SamplePost", "user resource time title tags description private")
HEADER = ["user", "id", "time", "title", "tags", "description", "private"]
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def get_datetime(post):
    return datetime.fromtimestamp(post.time, UTC).replace(tzinfo=None)


def make_rows(posts):
    return [HEADER] + [
        [p.user, p.resource, get_datetime(p), p.title, json.dumps(p.tags), p.description, p.private]
        for p in posts
    ]


def write_sheets(sheets):
    workbook, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def write_xlsx(posts):
    return write_sheets({"Posts": make_rows(posts)})


def write_ods(posts):
    cell = (
        '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    ).format
    rows = "".join(
        f"<table:table-row>{''.join(cell(escape(str(v or ''))) for v in row)}</table:table-row>"
        for row in make_rows(posts)
    )
    namespaces = " ".join(
        f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "table", "text")
    )
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f'<manifest xmlns="{ODF}:manifest:1.0"/>')
        content = (
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Posts">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>"
        )
        archive.writestr("content.xml", content, ZIP_DEFLATED)
    return file.getvalue()


def write_json_array(posts):
    return json.dumps([post._asdict() for post in posts]).encode()


def write_csv(header, rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([header.split(), *rows])
    return file.getvalue().encode()


def write_netscape(posts):
    links = "".join(
        f'<DT><A HREF="{escape(p.resource)}" ADD_DATE="{p.time:.0f}" PRIVATE="{p.private:d}" '
        f'TAGS="{escape(",".join(p.tags))}">{escape(p.title or "")}</A>\n'
        f"<DD>{escape(p.description or '')}\n"
        for p in posts
    )
    return f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n{links}</DL><p>".encode()


def make_pinboard_record(post):
    return {
        "href": post.resource,
        "description": post.title or "",
        "extended": post.description or "",
        "time": f"{get_datetime(post).isoformat()}Z",
        "shared": "no" if post.private else "yes",
    }


def format_element(name, attributes):
    pairs = " ".join(f'{key}="{escape(str(value))}"' for key, value in attributes.items() if value)
    return f"<{name} {pairs}/>"


def write_pinboard_json(posts):
    records = [make_pinboard_record(post) | {"tags": " ".join(post.tags)} for post in posts]
    return json.dumps(records).encode()


def write_pinboard_xml(posts):
    records = (make_pinboard_record(post) | {"tag": " ".join(post.tags)} for post in posts)
    return f"<posts>{''.join(format_element('post', r) for r in records)}</posts>".encode()


def write_pocket(posts):
    rows = ([p.title, p.resource, int(p.time), "|".join(p.tags), "unread"] for p in posts)
    return write_csv("title url time_added tags status", rows)


def write_raindrop(posts):
    rows = (
        [
            p.resource,
            p.title,
            "",
            p.description,
            "https://example.org",
            "Private",
            ", ".join(p.tags),
            get_datetime(p).isoformat(),
        ]
        for p in posts
    )
    return write_csv("id title note excerpt url folder tags created", rows)


def write_freesound(posts):
    rows = ([p.resource, p.title, " ".join(p.tags), "", p.description] for p in posts)
    return write_csv("audio_filename name tags geotag description", rows, ";")


def format_wxr_item(post, extra=""):
    tags = "".join(
        f'<category domain="post_tag"><![CDATA[{escape(tag)}]]></category>' for tag in post.tags
    )
    return (
        f"<item><title><![CDATA[{escape(post.title or '')}]]></title>"
        f"<dc:creator>{escape(post.user or '')}</dc:creator>"
        f"<content:encoded>{escape(post.description or '')}</content:encoded>"
        f"<wp:post_id>{escape(post.resource)}</wp:post_id>"
        f"<wp:post_date_gmt>{get_datetime(post)}</wp:post_date_gmt>"
        f"<wp:status>{'draft' if post.private else 'publish'}</wp:status>"
        f'<category domain="category">Private</category>{tags}{extra}</item>'
    )


def write_wxr(posts, extra=""):
    return (
        '\n<?xml version="1.0" encoding="UTF-8" ?>\n<!-- <generator> -->\n'
        '<rss xmlns:wp="http://wordpress.org/export/1.2/" '
        'xmlns:content="http://purl.org/rss/1.0/modules/content/" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Blog</title>'
        f"{''.join(format_wxr_item(post, extra) for post in posts)}</channel></rss>"
    ).encode()


def write_stack_exchange(posts):
    rows = (
        {
            "Id": post.resource,
            "PostTypeId": 1,
            "CreationDate": get_datetime(post).isoformat(),
            "OwnerUserId": post.user,
            "Title": post.title,
            "Body": post.description,
            "Tags": f"|{'|'.join(post.tags)}|",
            "DeletionDate": post.private and "2024-01-01",
        }
        for post in posts
    )
    return f"<posts>{''.join(format_element('row', row) for row in rows)}</posts>".encode()


# Each writer, with the fields of `SamplePost` that its format cannot hold.
EXPORTS = {
    "xlsx": (write_xlsx, []),
    "ods": (write_ods, []),
    "json": (write_json_array, []),
    "netscape": (write_netscape, ["user"]),
    "pinboard json": (write_pinboard_json, ["user"]),
    "pinboard xml": (write_pinboard_xml, ["user"]),
    "pocket": (write_pocket, ["user", "description", "private"]),
    "raindrop": (write_raindrop, ["user", "private"]),
    "freesound": (write_freesound, ["user", "time", "private"]),
    "wxr": (write_wxr, []),
    "stack exchange": (write_stack_exchange, []),
}
