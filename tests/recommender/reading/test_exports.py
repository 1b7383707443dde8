"""Workbooks, JSON arrays and other tools' exports, read with no options."""

import gzip
import io
import json
import re
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from recommender import Post, ReadError
from tests.support import export_samples
from tests.support.export_samples import EXPORTS, SamplePost, write_sheets

POST = SamplePost("u1", "7", 1705329000.0, "Rain", ["rain", "roof"], "Wet", private=False)
WORDS = st.text("abé雨&<'😀", min_size=1, max_size=5)
PHRASES = st.lists(st.text("abÉ雨&<>'\";,", min_size=1), min_size=1, max_size=3).map(" ".join)
POSTS = st.builds(
    SamplePost,
    user=WORDS,
    resource=WORDS,
    time=st.integers(10**9, 2 * 10**9).map(float),
    title=PHRASES,
    tags=st.lists(WORDS, min_size=1, max_size=4, unique=True),
    private=st.booleans(),
    description=PHRASES,
)


def encode_image(image_format):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, image_format)
    return file.getvalue()


def create_zip(name, content):
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("name", EXPORTS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(posts=st.lists(POSTS, min_size=1, max_size=4, unique_by=lambda post: post.resource))
def test_an_export_round_trips(read_content, name, posts):
    write, missing_fields = EXPORTS[name]
    blanks = dict.fromkeys(missing_fields)
    result = read_content(write(posts)).posts
    actual = [
        SamplePost(*post[:5], post.description, private)._replace(**blanks)
        for post, private in zip(result, result.private, strict=True)
    ]
    assert actual == [post._replace(**blanks) for post in posts]


@pytest.mark.parametrize("name", EXPORTS)
def test_a_gzipped_export_of_several_batches_is_read_whole(read_posts, name):
    posts = [
        POST._replace(resource=str(index), description="é " * 40 + ".") for index in range(1100)
    ]
    actual = read_posts(gzip.compress(EXPORTS[name][0](posts)))
    assert [(post.resource, post.title, post.tags) for post in actual] == [
        (post.resource, post.title, post.tags) for post in posts
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_image("PDF"), "a PDF file"),
        (encode_image("PNG"), "a PNG media file"),
        (create_zip("tags.csv", "id,tag"), "a ZIP archive"),
        (b'<?xml version="1.0"?>\n<feed><entry/></feed>', "root element <feed>"),
        (b"<!doctype html><p>id,tags", "a web page"),
        (b"<!DOCTYPE NETSCAPE-Bookmark-file-1><DT><A HREF='a'>A</A>", "No row has tags"),
        (export_samples.write_wxr([POST])[:-20], "malformed or truncated"),
        (export_samples.write_xlsx([POST])[:-40], "corrupt workbook"),
        (create_zip("xl/workbook.xml", " " * 5_000_000), "expands more than 200 times"),
        (b'[{"id": 1, "tags": ["a"]},', "not a valid JSON array"),
        (b'[{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}]", "nested too deeply"),
        (b'[{"id": 1, "tags": ["a"]}, 2]', "record 2: The item is not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_for_what_it_is(read_posts, content, message):
    with pytest.raises(ReadError, match=message):
        read_posts(content)


def test_a_table_that_starts_like_a_binary_signature_is_read(read_posts):
    assert read_posts("BMI,id,tag\n20,1,rain")[0].tags == ["rain"]


@pytest.mark.parametrize("options", [{}, {"format": "stack-exchange"}])
def test_entity_definitions_are_refused(read_posts, options):
    content = (
        '<!-- <posts> --><!DOCTYPE posts [<!ENTITY tag "|rain|">]>'
        '<posts><row Id="1" PostTypeId="1" Tags="&tag;"/></posts>'
    )
    with pytest.raises(ReadError, match="DOCTYPE"):
        read_posts(content, **options)


def test_a_bad_record_does_not_affect_others_on_its_line(read_posts):
    records = [{"id": 1, "tags": ["a"], "time": "never"}, {"id": 2, "tags": ["b"]}]
    content = json.dumps(records) + " " * 2_100_000
    assert [post.resource for post in read_posts(content, skip_bad_rows=True)] == ["2"]


def test_a_workbook_may_have_notes_a_title_and_numeric_ids(read_posts):
    rows = [[], [None, "My sounds"], [None, "ID", "Tag"], [None, 7, 2024], [], [None, 1.5, "a"]]
    posts = read_posts(write_sheets({"Empty": [], "Notes": [["Read me"]], "Sounds": rows}))
    assert [(post.resource, post.tags) for post in posts] == [("7", ["2024"]), ("1.5", ["a"])]


def test_an_error_cell_in_a_privacy_column_is_reported_with_its_row(read_posts):
    rows = [[], ["id", "tag", "private"], [1, "a", "#N/A"]]
    with pytest.raises(ReadError, match=r"row 3: .*#N/A"):
        read_posts(write_sheets({"Sounds": rows}))


def test_two_sheets_with_tags_need_the_sheet_option(read_posts):
    content = write_sheets({name: [["id", "tag"], [1, name]] for name in ("a", "b")})
    with pytest.raises(ReadError, match="--sheet"):
        read_posts(content)
    assert read_posts(content, sheet="b")[0].tags == ["b"]


def test_a_stray_cell_in_the_far_corner_is_refused(read_posts):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["XFD2000"] = "id", "stray"
    workbook.save(file)
    with pytest.raises(ReadError, match="2,000 rows and 16,384 columns"):
        read_posts(file.getvalue())


def test_a_password_makes_a_wordpress_post_private(read_content):
    extra = "<wp:post_password>secret\x0b</wp:post_password>"
    assert read_content(export_samples.write_wxr([POST], extra)).posts.private.all()


def test_stack_exchange_answers_are_skipped_and_angle_brackets_split(read_posts):
    content = (
        '\ufeff<?xml version="1.0" encoding="utf-8"?><posts><row Id="2" PostTypeId="2"/>'
        '<row Id="1" PostTypeId="1" Tags="&lt;c++&gt;&lt;.net&gt;"/></posts>'
    )
    assert [post.tags for post in read_posts(content)] == [["c++", ".net"]]


def test_a_directory_description_is_not_given_to_a_bookmark(read_posts):
    content = (
        '<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF="a" ADD_DATE="0" TAGS="tin roof">A</A>'
        f'<DT><H3>Work</H3><DD>Directory<DL><DT><A HREF="{"x" * 900}">Script</A></DL></DL>'
    )
    assert read_posts(content) == [Post(None, "a", None, "A", ["tin roof"])]


def test_pockets_html_list_is_read(read_posts):
    content = (
        "<!DOCTYPE html><title>Pocket Export</title><h1>Unread</h1>"
        '<ul><li><a href="a" time_added="1705329000" tags="b,c d">A</a></li></ul>'
    )
    assert read_posts(content) == [Post(None, "a", 1705329000, "A", ["b", "c d"])]


EXIFTOOL_CSV = """SourceFile,FilePermissions,Subject,Title,Creator,DateTimeOriginal,Keywords
a.jpg,-rw-r--r--,,,,,
b.jpg,-rw-r--r--,"tin roof, 2024",Rain,"A, B",2024:01:15 14:30:00,
c.jpg,-rw-r--r--,,,,0000:00:00 00:00:00,new york
"""
EXIFTOOL_JSON = """[{"SourceFile": "a.jpg"},
{"SourceFile": "b.jpg", "XMP:Subject": ["tin roof", 2024], "XMP:Title": "Rain",
 "XMP:Creator": ["A", "B"], "EXIF:DateTimeOriginal": "2024:01:15 14:30:00"},
{"SourceFile": "c.jpg", "IPTC:Keywords": "new york",
 "EXIF:DateTimeOriginal": "0000:00:00 00:00:00"}]
"""


@pytest.mark.parametrize(
    "content",
    [EXIFTOOL_CSV, EXIFTOOL_JSON, re.sub("[A-Z]+:", "", EXIFTOOL_JSON)],
    ids=["csv", "json with groups", "json"],
)
def test_exiftool_output_is_read(read_posts, content):
    assert [post[:5] for post in read_posts(content)] == [
        ("A, B", "b.jpg", 1705329000, "Rain", ["tin roof", "2024"]),
        (None, "c.jpg", None, None, ["new york"]),
    ]


def test_a_column_option_overrides_a_preset(read_posts):
    [post] = read_posts(EXIFTOOL_CSV, columns={"tag": "Title", "user": ""})
    assert (post.user, post.tags) == (None, ["rain"])
