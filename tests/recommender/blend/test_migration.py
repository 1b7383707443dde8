"""Title reconstruction for format-1 files. `tests/release` loads a released file."""

from recommender.methods.blend.migration import reconstruct_titles
from recommender.methods.blend.tokenization import build_tokenizer, extract_terms


def round_trip(titles, tags):
    return reconstruct_titles(extract_terms(build_tokenizer().tokenize(titles)), tags)


def test_recovers_short_words_numbers_and_the_inflected_words_of_tags():
    titles = ["FieldRecording_07.wav", "", "Footsteps, tapping", "Дождь"]
    tags = ["field-recording", "footstep", "tap", "дождь"]
    recovered = round_trip(titles, tags)
    assert recovered[:3] == ["field recording 07 wav", "", "footsteps tapping"]
    assert recovered[3].split()[0] == "дождь"


def test_an_unknown_word_gets_one_placeholder_with_the_same_stem():
    first, second = round_trip(["Xylophone solo", "big xylophone"], ["drum"])
    placeholder = first.removesuffix(" solo")
    assert placeholder.startswith("xylo")
    assert len(placeholder) > 4
    assert second == f"big {placeholder}"
