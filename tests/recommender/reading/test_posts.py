import hashlib
import json
from argparse import ArgumentParser

import pytest

import recommender
from recommender import Post, ReadError
from recommender.reading import ReadOptions, add_read_arguments, read_file, read_options


def test_rows_of_one_user_and_resource_form_a_post_timed_by_the_last(read_posts):
    rows = "user,item,time,title,tag\nu1,b,9,B,z\nu2,b,8,,y\n,a,7,,x\nu1,b,5,,a\nu1,b,6,,Z\n,a,,,w"
    assert read_posts(rows) == [
        Post("u1", "b", 6, "B", ["z", "a"]),
        Post("u2", "b", 8, None, ["y"]),
        Post(None, "a", 7, None, ["x", "w"]),
    ]


def test_a_tag_is_spelled_in_its_most_frequent_form(read_content):
    result = read_content("id,tag\n1,ac/dc\n2,AC/DC\n3, AC/DC\n4,Rain\n5,rain\n")
    assert (result.posts.tags, result.spellings) == (["ac/dc", "rain"], ["AC/DC", "Rain"])


def test_a_json_key_counts_even_if_only_the_last_line_has_it(read_content):
    rows = [{"id": n, "tags": ["x"]} for n in range(9000)]
    rows[-1] |= {"private": True, "user": "u1", "time": 1700000000}
    result = read_content("\n".join(map(json.dumps, rows))).posts
    assert result.private.nonzero()[0].tolist() == [8999]
    assert [result[0][::2], result[-1][::2]] == [(None, None, ["x"]), ("u1", 1700000000, ["x"])]


def test_columns_can_be_named_or_switched_off(read_posts):
    columns = {"resource": "Nr", "tag": "wort", "user": ""}
    result = read_posts("nr,user,Wort,tags\n1,u1,a b,c\n", columns=columns)
    assert result == [Post(None, "1", None, None, ["a b"])]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("id,a,b", {}, "no tags column among 'id', 'a', 'b'.*--column tags=NAME"),
        ("a;b;tags", {}, "no resource column among 'a', 'b', 'tags'"),
        ("id,tag,tags", {}, "--column tags=NAME"),
        ("id,recipe_id,tag", {}, "'id', 'recipe_id' could be the resource"),
        ("id,tags,tags", {}, "Two columns are called 'tags'"),
        ("id,tags,a", {"columns": {"private": "b"}}, "--column private=b names no column"),
        ("id,tags,a;id;tags", {}, "--separator"),
    ],
)
def test_ambiguous_columns_are_rejected(read_posts, header, options, message):
    with pytest.raises(ReadError, match=message):
        read_posts(f"{header}\n1,2,3\n", **options)


BAD_ROWS = {
    "2,t,a,b": "Expected 3 fields but found 4",
    "2,t": "Expected 3 fields but found 2",
    '2,"t,a': "A quote is not closed",
    ",t,a": "no resource",
    "2,t,a;" + "x" * 256: "256 characters; the limit is 255",
    "2,t," + ";".join(map(str, range(501))): "501 tags; the limit is 500",
    "2," + "t" * 1001 + ",a": "the limit is 1,000",
    "2" * 501 + ",t,a": "the limit is 500",
    "2,t\0,a": "cannot be stored",
    "2,t,a\0": "control character",
}


@pytest.mark.parametrize(("row", "message"), BAD_ROWS.items(), ids=BAD_ROWS.values())
def test_a_bad_row_raises_unless_skip_bad_rows_is_set(read_content, row, message):
    rows = f'id,title,tags\n1,"two\nlines",x;y\n{row}\n3,t,y\n'
    with pytest.raises(ReadError, match=f"data, line 4: .*{message}.*--skip-bad-rows"):
        read_content(rows)
    result = read_content(rows, skip_bad_rows=True)
    assert (result.posts.resources, result.posts.tags) == (["1", "3"], ["x", "y"])
    assert result.summary()[-2] == "Skipped bad rows: 1"
    assert message in result.summary()[-1]


@pytest.mark.parametrize(
    "line",
    ["{", "[1]", '{"id": {}, "tags": []}', '{"id": 2, "tags": [["a"]]}', '{"id": "\\ud800"}'],
)
def test_a_bad_json_line_is_named(read_posts, line):
    lines = f'{{"id": 1, "tags": ["a"]}}\n\n{line}\n'
    with pytest.raises(ReadError, match="line 3"):
        read_posts(lines)
    assert len(read_posts(lines, skip_bad_rows=True)) == 1


def test_a_post_may_reach_the_limits(read_posts):
    tags = [f"{n:0255}" for n in range(500)]
    assert read_posts(f"id,tags\n1,{';'.join(tags * 2)}\n")[0].tags == tags


def test_the_summary_reports_how_the_file_was_read(read_content):
    rows = "My tags\nid;size;date;keywords\n1;2;13/01/2024;a,,b\n\n2;2;;\n3;2;soon;c\n"
    *summary, bad_row = read_content(rows, skip_bad_rows=True).summary()
    assert summary == [
        "Format: CSV, columns separated by semicolon (UTF-8)",
        "Columns: resource = 'id', tags = 'keywords', time = 'date'",
        "Columns ignored: 'size'",
        "Date order: dmy",
        "Tag separator: comma",
        "Skipped lines above the header: 1",
        "Skipped empty rows: 1",
        "Skipped rows without tags: 1",
        "Skipped empty tags: 1",
        "Skipped bad rows: 1",
    ]
    assert bad_row.startswith("  line 6: The time 'soon'")


def test_a_long_file_is_hashed_and_its_progress_is_reported(tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text("id,tag\n" + "".join(f'{n},"a\nb"\n' for n in range(30_000)))
    fractions = []
    result = read_file(path, ReadOptions(), fractions.append)
    assert result.posts.resources == [str(n) for n in range(30_000)]
    assert result.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1
    assert recommender.read(path, columns={"title": "tag"})[-1].title == "a\nb"


def test_command_line_arguments_become_options():
    parser = ArgumentParser()
    add_read_arguments(parser)
    assert read_options(vars(parser.parse_args([]))) == ReadOptions()
    arguments = [
        "--column",
        "tags=a=b",
        "--column",
        "user=",
        "--separator",
        "tab",
        "--skip-bad-rows",
    ]
    arguments += ["--ignore-column", "status"]
    assert read_options(vars(parser.parse_args(arguments))) == ReadOptions(
        columns={"tags": "a=b", "user": ""},
        separator="tab",
        skip_bad_rows=True,
        ignore_columns=("status",),
    )


@pytest.mark.parametrize(
    "parsed",
    [{"column": ["tags"]}, {"column": ["x=y"]}, {"encoding": "zip"}, {"separator": "ab"}],
)
def test_an_invalid_option_is_named(parsed):
    with pytest.raises(ReadError, match=f"--{next(iter(parsed))}"):
        read_options(parsed)


def test_an_unknown_format_is_rejected(read_posts):
    with pytest.raises(ReadError, match=r"--format must be one of .*, not 'xml'"):
        read_posts("id,tag\n1,a\n", format="xml")


def test_the_fingerprint_that_imports_store_is_stable():
    assert ReadOptions().fingerprint == (
        "ReadOptions(format=None, columns={}, separator=None, tag_separator=None, encoding=None, "
        "date_order=None, time_unit=None, skip_bad_rows=False)"
    )
    assert ReadOptions(ignore_columns=["status"]).fingerprint != ReadOptions().fingerprint
