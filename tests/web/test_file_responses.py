from email.message import Message

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.test import RequestFactory
from hypothesis import given
from hypothesis import strategies as st

from tagsite.web.files import file_response

DATA = bytes(range(100))


def respond(method="get", headers=None, data=DATA, **options):
    request = getattr(RequestFactory(), method)("/", headers=headers)
    defaults = {"file": ContentFile(data), "name": "a.wav", "inline": True}
    return file_response(request, size=len(data), media_type="audio/wav", **defaults | options)


def test_a_file_is_sent_whole_and_inert():
    response = respond()
    assert (response.status_code, response.getvalue()) == (200, DATA)
    assert response["Content-Type"] == "audio/wav"
    assert response["Content-Disposition"] == 'inline; filename="a.wav"'
    assert response["Accept-Ranges"] == "bytes"
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Cache-Control"] == "private, no-cache"
    assert "sandbox" in response["Content-Security-Policy"]
    assert "script" not in response["Content-Security-Policy"]


def test_what_is_not_inline_is_an_opaque_download():
    response = respond(inline=False, name="page.html")
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == 'attachment; filename="page.html"'


def test_head_gives_the_same_headers_and_no_body():
    response = respond("head")
    assert (response.headers, response.getvalue()) == (respond().headers, b"")


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [
        ("0-0", 0, 0),
        ("10-19", 10, 19),
        ("90-", 90, 99),
        ("90-500", 90, 99),
        ("-5", 95, 99),
        ("-500", 0, 99),
    ],
)
def test_a_range_is_sent(asked, first, last):
    response = respond(headers={"Range": f"bytes={asked}"})
    assert (response.status_code, response.getvalue()) == (206, DATA[first : last + 1])
    assert response["Content-Range"] == f"bytes {first}-{last}/100"
    assert response["Content-Length"] == str(last + 1 - first)


@pytest.mark.parametrize("asked", ["100-", "200-300", "-0", "9" * 25 + "-"])
def test_a_range_past_the_end_is_refused(asked):
    response = respond(headers={"Range": f"bytes={asked}"})
    assert (response.status_code, response.getvalue()) == (416, b"")
    assert response["Content-Range"] == "bytes */100"


@pytest.mark.parametrize(
    "headers",
    [
        *({"Range": text} for text in ("bytes=0-1,5-6", "bytes=9-2", "bytes=-", "lines=1-2")),
        {"Range": "bytes=0-" + "9" * 5000},
        {"Range": "bytes=0-1", "If-Range": '"old"'},
    ],
)
def test_any_other_range_gets_the_whole_file(headers):
    response = respond(headers=headers)
    assert (response.status_code, response.getvalue()) == (200, DATA)


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        ('a"; b=".wav', 'a"; b=".wav'),
        ("鳥 é.wav", "鳥 é.wav"),
        ("a\r\nSet-Cookie: b", "a__Set-Cookie: b"),
        ("../a\\b", ".._a_b"),
        ("a\u202egpj.exe", "a_gpj.exe"),
        ("\ud800", "_"),
        ("", "file"),
    ],
    ids=ascii,
)
def test_any_name_stays_a_name(name, saved_as):
    parsed = Message()
    parsed["Content-Disposition"] = respond(name=name)["Content-Disposition"]
    assert parsed.get_filename() == saved_as


@pytest.mark.django_db  # Closing a response tidies database connections.
def test_a_stored_file_is_closed_even_if_nothing_was_sent(tmp_path):
    storage = FileSystemStorage(tmp_path)
    file = storage.open(storage.save("a.wav", ContentFile(DATA)))
    respond(file=file).close()
    assert file.closed


LONG = bytes(range(251)) * 2500
offsets = st.integers(0, 40) | st.integers(0, len(LONG) - 1)


@given(offsets, offsets)
def test_any_range_equals_that_slice_of_the_file(one_end, other_end):
    first, last = sorted([one_end, other_end])
    response = respond(headers={"Range": f"bytes={first}-{last}"}, data=LONG)
    assert response.getvalue() == LONG[first : last + 1]
