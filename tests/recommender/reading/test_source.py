import bz2
import gzip
import hashlib
import os
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender import ReadError
from recommender.reading import ReadOptions, read_file, source
from recommender.reading.report import ReadReport

TABLE = "id,tag\n1,rain\n2,café\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"id,tags\n", "has no rows"),
        (b"id,tags\n1,\n", "No row has usable tags"),
        (b"PK\x03\x04\x14\x00\x06\x00", "ZIP archive"),
        (b"\xd0\xcf\x11\xe0....", "corrupt workbook"),
        (bz2.compress(TABLE.encode()), "unpack it"),
        (gzip.compress(gzip.compress(TABLE.encode())), "unpack it"),
        (TABLE.encode("utf-32"), "--encoding"),
        (gzip.compress(TABLE.encode())[:-9], "corrupt or truncated"),
        (gzip.compress(TABLE.encode())[:-8] + bytes(8), "corrupt or truncated"),
        (b'{\n  "posts": []\n}', "one object a line"),
        (b'// today\n{"id": 1, "tag": 2}\n{"id": 2, "tag": 2}', "line 1: .*not a JSON object"),
        (TABLE.encode("cp1252"), "line 3: This is not UTF-8 text.*--encoding"),
        (TABLE.encode("utf-16-le"), "--encoding"),
        (TABLE.encode("utf-16")[:-1], "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_rejected_with_its_path_and_the_cause(
    read_posts, content, message
):
    with pytest.raises(ReadError, match=f"data.*{message}"):
        read_posts(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ReadError, match=r"gone\.csv: .*No such file"):
        recommender.read(tmp_path / "gone.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "utf-16-le"])
def test_a_named_encoding_is_used(read_posts, encoding):
    assert read_posts(TABLE.encode(encoding), encoding=encoding) == read_posts(TABLE)


def test_a_pipe_is_read_and_hashed():
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, TABLE.encode())
    os.close(write_descriptor)
    result = read_file(f"/dev/fd/{read_descriptor}", ReadOptions())
    os.close(read_descriptor)
    assert result.posts.tags == ["rain", "café"]
    assert result.sha256 == hashlib.sha256(TABLE.encode()).hexdigest()


@given(st.text("a雨\r\n", min_size=1), st.sampled_from(["utf-8", "utf-16"]), st.integers(1, 9))
def test_lines_do_not_depend_on_chunk_boundaries(tmp_path_factory, text, encoding, chunk_size):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes(text.encode(encoding))
    with (
        patch.object(source, "CHUNK_SIZE", chunk_size),
        source.open_source(ReadReport(path), "utf-8") as file,
    ):
        assert list(file.lines) == list(enumerate(text.splitlines(), 1))


def is_rejected_within_memory_limit(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(ReadError, match=message):
            recommender.read(path)
        return tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_a_gzip_file_that_expands_a_thousandfold_is_rejected(tmp_path):
    path = tmp_path / "tags.csv.gz"
    megabyte = gzip.compress((b"1," + b"a" * 9997 + b"\n") * 100)
    path.write_bytes(gzip.compress(b"id,tag\n") + megabyte * 500)
    assert is_rejected_within_memory_limit(path, "expands more than 200 times")


def test_a_line_of_100_megabytes_is_rejected(tmp_path):
    path = tmp_path / "tags.csv"
    with path.open("w") as file:
        file.write("id,tag\n1,a\n2,")
        file.truncate(100_000_000)
    assert is_rejected_within_memory_limit(path, "line 3: The line is longer")


@pytest.mark.parametrize("start", ['{"id": 1, "tags": ', "id\ttags\n1\t"])
def test_deep_nesting_is_rejected(tmp_path, start):
    path = tmp_path / "tags"
    path.write_text(start + "[" * 500_000 + "]" * 500_000)
    assert is_rejected_within_memory_limit(path, "nested too deeply|not a list")
