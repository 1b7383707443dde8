import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given as for_all
from hypothesis import strategies as st

from tagsite.catalog.models import Collection, Tag
from tagsite.core.streaming import encode_csv, escape_formula
from tagsite.moderation import changesets, csv_io
from tagsite.moderation.models import ChangeSet

CLEAN = 'action,tag,other\nmerge,café,"Crosby, Stills"\nblock,007,\n'
AWKWARD = ["=1+1", "-12dB", "'80s", "'=x", "@home", '12" vinyl', "a,b;c", "null", "雨", "tag"]


@pytest.fixture
def upload(moderator, collection):
    def upload(content, into=collection, **fields):
        file = SimpleUploadedFile("changes.csv", content)
        address = "/admin/moderation/changeset/rules/"
        return moderator.send(address, collection=into.pk, file=file, **fields)

    return upload


def export_csv(moderator, slug="default"):
    return b"".join(moderator.get(f"/admin/moderation/changeset/export/{slug}/").streaming_content)


def test_a_file_is_a_dry_run_then_one_change(upload, moderator, given, visitor):
    given(["café", "007"])
    page = upload(CLEAN.encode())
    assert "Line 2: Merge café into Crosby, Stills" in page
    assert Tag.objects.count() == 2
    moderator.confirm()
    assert visitor.get_completions("") == {"Crosby, Stills": 1}
    moderator.undo()
    assert visitor.get_completions("") == {"007": 1, "café": 1}


def test_every_bad_line_is_named_and_nothing_changes(upload, moderator, given):
    given(["a", "b"])
    lines = ["action,tag,other", "merge,a,b", "explode,a,", "merge,b,a", "block,x,y", "merge,c,"]
    page = upload("\n".join([*lines, "block," + "x" * 256 + ",", "block,a,b,c"]).encode())
    causes = ["'explode' is not", "That would make a cycle", "To block", "To merge", "The tag"]
    for line, cause in enumerate([*causes, "Too many cells"], 3):
        assert f"Line {line}: {cause}" in page
    assert "payload" not in moderator.html
    assert Tag.objects.filter(alias_of=None).count() == Tag.objects.count() == 2


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.removesuffix(",\n").encode(),
        "Mine\n\nTag;Other; ACTION ;note\ncafé;Crosby, Stills;Merge;\n;;;\n007;;BLOCK;x".encode(),
        "action\ttag\tother\nmerge\tcafé\tCrosby, Stills\nblock\t007\t\n".encode(),
    ],
)
def test_files_as_people_save_them_read_alike(content):
    found, problems = csv_io.read_changes([content])
    assert [change[:3] for change in found] == [
        ("merge", "café", "Crosby, Stills"),
        ("block", "007", ""),
    ]
    assert not problems


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "Line 2: The file has another encoding"),
        (b"merge,a,b\n", "needs one column called action"),
        (b"PK\x03\x04\x14\x00\x06\x00", "or is a workbook"),
        (b"\n\n", "needs a header"),
    ],
)
def test_an_unreadable_file_says_why(upload, content, cause):
    assert cause in upload(content)


def test_another_encoding_can_be_chosen(upload):
    assert "Merge café" in upload(CLEAN.encode("cp1252"), encoding="cp1252")


def test_too_many_changes_are_refused(upload, monkeypatch):
    monkeypatch.setattr(changesets, "MAX_CHANGES", 1)
    assert "Line 3: At most 1 changes" in upload(CLEAN.encode())


def test_an_export_is_inert_and_reads_back_exactly(upload, moderator, given, change):
    other = Collection.objects.create(slug="other", name="Other")
    given(AWKWARD)
    given(AWKWARD, into=other)
    change(("merge", "=1+1", "-12dB"), ("block", "'=x"), ("unsuggest", "'80s"), ("keep", "雨"))
    change(("suppress", "@home", "a,b;c"), ("dismiss", "null", "tag"), ("block", "+unused"))
    change(("rename", "null", "None"))
    content = export_csv(moderator)
    cells = [cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)

    assert "0 changes" in upload(content)
    upload(content, into=other)
    moderator.confirm()
    assert export_csv(moderator, "other") == content
    assert ChangeSet.objects.latest("pk").size == 8


@for_all(st.lists(st.text("ab '\"=-,;|é", min_size=1).map(str.strip).filter(bool), max_size=5))
def test_any_names_survive_the_file(names):
    rows = [("merge", name, name[::-1]) for name in names]
    found, problems = csv_io.read_changes(
        [encode_csv([csv_io.COLUMNS, *(list(map(escape_formula, row)) for row in rows)])]
    )
    assert ([change[:3] for change in found], problems) == (rows, [])
