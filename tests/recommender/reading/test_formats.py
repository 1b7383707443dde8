import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import Folksonomy, Post, ReadError

CLEAN = 'user,id,title,tags\nu1,007,Café,"rain,field recording"\nnull,2,,wind\n'
POSTS = [
    Post("u1", "007", None, "Café", ["rain", "field recording"]),
    Post("null", "2", None, None, ["wind"]),
]
SEMICOLONS = "user;id;title;tags\nu1;007;Café;rain,field recording\nnull;2;;wind"
SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "declared separator": "sep=~\n" + SEMICOLONS.replace(";", "~"),
    "title rows": "Tags,,,\nExported today\n\n" + CLEAN,
    "header words": CLEAN.replace("user,id,title,tags", "User Name, Sound ID ,TITLE,Tags (all)"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "space after separator": CLEAN.replace(",", ", "),
    "empty rows": CLEAN + "\n,,,\n  \n",
    "joined files": CLEAN + CLEAN,
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read_posts, variant):
    assert read_posts(SAVED_AS[variant]) == POSTS


def test_tags_that_are_also_column_names_do_not_make_a_header(read_posts):
    assert read_posts("id\ttags\n1\ta,photo,label,date,name\n")[0].resource == "1"


def test_tsv_may_be_quoted_or_not(read_posts):
    result = read_posts('id\ttitle\ttag\n1\t"Al" Y\ta\n2\t"open\tb\n3\t"x\ty"\t12" vinyl\n')
    assert [(post.title, *post.tags) for post in result] == [
        ('"Al" Y', "a"),
        ('"open', "b"),
        ("x\ty", '12" vinyl'),
    ]


def test_json_numbers_become_strings_and_array_items_are_not_split(read_posts):
    line = '{"user": 7, "id": 1.10, "title": 1984, "tags": ["a, b", 2024, null]}'
    assert read_posts(line) == [Post("7", "1.10", None, "1984", ["a, b", "2024"])]


def test_json_tags_may_be_arrays_in_some_rows_and_text_in_others(read_posts):
    lines = '{"id": 1, "tags": "a,b"}\n{"id": 1, "tags": ["c"]}\n{"id": 1, "tags": "d"}'
    assert read_posts(lines)[0].tags == ["a", "b", "c", "d"]


def test_movielens_csv_takes_titles_from_movies_csv(read_posts):
    tags = 'userId,movieId,tag,timestamp\n1,5,"dark, funny",1139045764\n'
    movies = {"movies.csv": 'movieId,title,genres\n5,"Film, The (1999)",Drama\n'}
    assert read_posts(tags, movies) == [
        Post("1", "5", 1139045764, "Film, The (1999)", ["dark, funny"])
    ]


def test_movielens_dat_keeps_colons_and_quotes(read_posts):
    tags = '1::5::"a"::b::1139045764\n1::5:::)::1139045700\n'
    movies = {"movies.dat.gz": gzip.compress("5::Été: 2 (1999)::Drama\n".encode())}
    assert read_posts(tags, movies) == [
        Post("1", "5", 1139045700, "Été: 2 (1999)", ['"a"::b', ":)"])
    ]


def test_tagrec(read_posts):
    lines = '"1";"5";"1139045764";"a b,c;d";"x,y"\n"2";"5";"1139045765";"e f";"";"3"\n'
    assert read_posts(lines) == [
        Post("1", "5", 1139045764, None, ["a b", "c;d"]),
        Post("2", "5", 1139045765, None, ["e f"]),
    ]


HETREC = {
    "tags.dat": "tagID\ttagValue\r\n1\tcanción\r\n".encode("latin-1"),
    "artists.dat": 'id\tname\turl\n5\t"É" x\t-\n',
    "bookmarks.dat": 'id\tmd5\ttitle\n5\t-\t"É" x\n'.encode("latin-1"),
    "movies.dat": 'id\ttitle\timdbID\n5\t"É" x\t-\n'.encode("latin-1"),
}


@pytest.mark.parametrize(
    ("header", "row", "time"),
    [
        ("artistID tagID day month year", "1 7 2010", 1277935200),
        ("artistID tagID day month year", "1 1 1960", -315622800),
        ("artistID tagID timestamp", "1277935200000", 1277935200),
        ("artistID tagID timestamp", "-5000", -5),
        ("bookmarkID tagID day month year hour minute second", "1 7 2010 1 2 3", 1277938923),
        ("movieID tagID date_day date_month date_year date_hour", "1 7 2010 1", 1277938800),
    ],
)
def test_hetrec_ids_are_named_from_the_lookup_files(read_posts, header, row, time):
    table = f"userID {header}\n2 5 1 {row}\n".replace(" ", "\t")
    assert read_posts(table, HETREC) == [Post("2", "5", time, '"É" x', ["canción"])]


def test_hetrec_needs_a_name_for_every_tag(read_posts):
    table = "userID\tartistID\ttagID\ttimestamp\n2\t6\t1\t0\n2\t6\t9\t0\n"
    with pytest.raises(ReadError, match=r"tags\.dat, which names them"):
        read_posts(table)
    with pytest.raises(ReadError, match=r"line 3: The tag id '9' is not in tags\.dat"):
        read_posts(table, HETREC)
    assert read_posts(table, HETREC, skip_bad_rows=True) == [Post("2", "6", 0, None, ["canción"])]


words = st.text("aB é雨,;|\"'\\[<\t\n#0", min_size=1, max_size=6).filter(lambda w: w == w.strip())
post_lists = st.lists(
    st.builds(
        Post,
        user=st.none() | words,
        resource=words,
        time=st.none() | st.integers(10**8, 10**10),
        title=st.none() | words,
        tags=st.lists(words, min_size=1, max_size=4),
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda post: post[:2],
)


@given(post_lists, st.sampled_from(",;\t|"), st.booleans())
def test_whatever_the_csv_module_writes_is_read_back(
    read_posts, expected_posts, separator, tag_a_row
):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    writer.writerow([*Post._fields[:4], "tag" if tag_a_row else "tags"])
    for post in expected_posts:
        cells = post.tags if tag_a_row else [repr(post.tags)]
        writer.writerows([*post[:4], cell] for cell in cells)
    assert read_posts(file.getvalue()) == list(Folksonomy.from_posts(expected_posts))


@given(post_lists)
def test_whatever_the_json_module_writes_is_read_back(read_posts, expected_posts):
    lines = "\n".join(json.dumps(post._asdict()) for post in expected_posts)
    assert read_posts(lines) == list(Folksonomy.from_posts(expected_posts))


SAMPLES = [
    b'id,time,tags,private\n1,13/01/2024 10:00 PM,"a,b",no\n2,Jan 5 2024,c,yes\n',
    b"id\ttags\n1\t['a', 'b\\'c']\n2\t[]\n",
    b'{"id": 1, "tags": ["a"], "time": "2024-01-15T10:00+01:00"}\n{"id": 2, "tags": "<a><b>"}\n',
    b"userID\tartistID\ttagID\tday\tmonth\tyear\n2\t5\t1\t1\t7\t2010\n",
    b"1::5::a::1139045764\n",
    b'"1";"5";"1139045764";"a,b";""\n',
]
mutations = st.tuples(
    st.integers(0, 100),
    st.integers(0, 4),
    st.binary(max_size=2) | st.text('"\n,\t[]{}\\:-9e ', max_size=4).map(str.encode),
)


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.lists(mutations, max_size=3), st.booleans())
def test_a_mutated_file_gives_valid_posts_or_a_read_error(read_content, data, edits, skip):
    for index, length, inserted in edits:
        index %= len(data) + 1
        data = data[:index] + inserted + data[index + length :]
    try:
        result = read_content(data, HETREC, skip_bad_rows=skip).posts
    except ReadError:
        return
    rebuilt = Folksonomy.from_posts(result)
    assert list(rebuilt) == list(result)
    assert sorted(rebuilt.tags) == sorted(result.tags)
    assert "\\x00" not in repr(list(result))
