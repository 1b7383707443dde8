import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import ReadError
from recommender.reading.tag_lists import make_splitter


@pytest.fixture
def read_tags(read_posts):
    def read(cells, **options):
        lines = (json.dumps({"id": n, "tags": cell}) for n, cell in enumerate(cells))
        return [post.tags for post in read_posts("\n".join(lines), **options)]

    return read


@pytest.mark.parametrize(
    "cell",
    [
        "a b,c",
        "a b; c;",
        "a b|c",
        "|a b|c|",
        "a b\nc",
        "a b、c",
        '"a b" c',
        "<a b><c>",
        '["a b", "c", null]',
        "['a b', 'c']",
        "['a b' 'c']",
        '{"a b",c}',
    ],
)
def test_a_column_is_split_in_the_way_it_is_written(read_tags, cell):
    assert read_tags([cell, "", cell]) == [["a b", "c"]] * 2


@pytest.mark.parametrize(
    "cells",
    [["a b c d e", "f g", "h"], ["a b-c", "d e", "f"], ["#a #b", "c"], ["a b c", "c d a", "f"]],
    ids=["five words", "hyphen", "hashtags", "free word order"],
)
def test_cells_that_cannot_be_names_are_split_on_spaces(read_tags, cells):
    assert read_tags(cells) == [cell.split() for cell in cells]


def test_the_whole_column_decides(read_tags):
    result = read_tags(["one, two", "heavy rain", *["a;b"] * 5])
    assert result[:3] == [["one, two"], ["heavy rain"], ["a", "b"]]


def test_quotes_protect_a_separator_and_other_quotes_are_text(read_tags):
    assert read_tags(['a, "b, c", 12" vinyl']) == [["a", "b, c", '12" vinyl']]


def test_markup_is_a_tag_and_not_a_list(read_tags):
    assert read_tags(["<b>x</b>"]) == [["<b>x</b>"]]


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        (["a,b", "c;d"], "comma or --tag-separator semicolon"),
        (["rain", "heavy rain"], "space or --tag-separator none"),
        (["new york city", "san luis obispo", "oslo"], "space or --tag-separator none"),
        (["great blue heron", "little blue heron", "blue jay"], "space or --tag-separator none"),
        (["new york city", "city of new york"], "space or --tag-separator none"),
        (["walla walla", "bora bora"], "space or --tag-separator none"),
        (["drum and bass"], "space or --tag-separator none"),
        (["a,b", "c d", "e f", "g h"], "comma or --tag-separator space"),
        (["a", "b", "[live]"], "list or --tag-separator none"),
    ],
)
def test_an_ambiguous_separator_raises_an_error_that_names_the_option(read_tags, cells, choices):
    with pytest.raises(ReadError, match=f"line .*Pass --tag-separator {choices}"):
        read_tags(cells)
    assert read_tags(cells, tag_separator="none") == [[cell] for cell in cells]


def test_any_text_can_be_the_separator(read_tags):
    assert read_tags(["a/b // c"], tag_separator="//") == [["a/b", "c"]]


@given(st.lists(st.text()), st.sampled_from([json.dumps, repr]))
def test_lists_are_read_as_json_and_python_write_them(items, write):
    assert make_splitter("list")(write(items)) == items
