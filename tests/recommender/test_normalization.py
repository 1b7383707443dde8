import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import TagError
from recommender.normalization import (
    MAX_TAG_LENGTH,
    are_tag_keys,
    make_search_form,
    make_tag_key,
    make_tag_keys,
    normalize_tag_name,
    validate_tag_name,
)

many_examples = settings(max_examples=300)
texts = st.text(st.characters() | st.sampled_from(" \t\xa0\u200b\ufeff\u0301\u0307İIΣßeA#"))


@pytest.mark.parametrize(
    "spellings",
    [
        ["rain", "Rain", " RAIN ", "\ufeffrain\u200b"],
        ["café", "cafe\u0301", "CAFE\u0301"],
        ["field recording", "field \t recording", "field\xa0recording"],
    ],
)
def test_spellings_of_one_tag_share_a_key(spellings):
    assert make_tag_keys(spellings) == (spellings[0],)


@pytest.mark.parametrize("tags", [["Zähler", "Zahler"], ["sıra", "sira"], ["C", "C++", "C#"]])
def test_marks_and_symbols_keep_tags_apart(tags):
    assert make_tag_keys(tags) == tuple(tag.lower() for tag in tags)


@pytest.mark.parametrize(
    "tag", ["samalús", "雨", "дождь", "👩‍💻", "AC/DC", "44.1kHz", "007", "null", "<b>x</b>", "=1+1"]
)
def test_a_name_stays_as_written(tag):
    assert validate_tag_name(tag) == tag


@pytest.mark.parametrize(
    ("tag", "typed"),
    [("İstanbul", "ist"), ("Zähler", "zah"), ("Hip-Hop", "hiph"), ("ＡＢＣ", "ab")],
)
def test_a_tag_is_found_by_an_ascii_prefix(tag, typed):
    assert make_search_form(make_tag_key(tag)).startswith(make_search_form(typed))


def test_search_forms_keep_the_languages_named_c_apart():
    assert len({make_search_form(tag) for tag in ["C", "C++", "C#"]}) == 3


def test_a_tag_may_reach_but_not_exceed_the_length_limit():
    assert validate_tag_name("x" * MAX_TAG_LENGTH) == "x" * MAX_TAG_LENGTH
    with pytest.raises(TagError, match="256 characters"):
        validate_tag_name("x" * (MAX_TAG_LENGTH + 1))


@pytest.mark.parametrize("tag", ["a\0b", "a\x1bb", "a\ud800"])
def test_control_characters_and_surrogates_are_rejected(tag):
    with pytest.raises(TagError, match="control character"):
        validate_tag_name(tag)


def test_a_string_is_rejected_as_a_tag_list():
    with pytest.raises(TypeError, match="list of strings"):
        make_tag_keys("rain")


@many_examples
@given(texts)
def test_names_and_keys_are_idempotent(text):
    name, key = normalize_tag_name(text), make_tag_key(text)
    assert normalize_tag_name(name) == name == name.strip()
    assert make_tag_key(key) == key == make_tag_key(name)


@many_examples
@given(texts)
def test_composed_and_decomposed_text_is_one_tag(text):
    assert make_tag_key(unicodedata.normalize("NFD", text)) == make_tag_key(text)


@many_examples
@given(texts)
def test_every_tag_has_a_search_form(text):
    assert make_search_form(text) or not make_tag_key(text)


@many_examples
@given(st.lists(st.lists(st.text("aB |\t\u0301\u200bΣς", max_size=3) | st.text(), max_size=3)))
def test_lists_that_pass_as_keys_are_keys(tag_lists):
    if are_tag_keys(tag_lists):
        assert [list(make_tag_keys(tags)) for tags in tag_lists] == tag_lists


def test_clean_lists_pass_as_keys():
    assert are_tag_keys([["rain", "heavy rain"], ["rain", "雨"]])
    assert not are_tag_keys(["rain"])


def test_a_long_history_with_one_decomposed_tag_does_not_pass_as_keys():
    assert not are_tag_keys([["rain"]] * 1000 + [["cafe\u0301"]])


def test_the_longest_tag_is_accepted_in_decomposed_form():
    longest = "\u1f82" * MAX_TAG_LENGTH
    assert validate_tag_name(unicodedata.normalize("NFD", longest)) == longest


def test_a_long_run_of_combining_marks_is_rejected_without_being_normalised(monkeypatch):
    monkeypatch.setattr("recommender.normalization.unicodedata", None)
    with pytest.raises(TagError, match="80001 characters"):
        validate_tag_name("a" + "\u0301\u0323" * 40_000)
