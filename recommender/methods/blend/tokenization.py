"""Tokenization of titles and tags in any script, into folded letters, words and hashed terms."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays, serializable
from recommender.normalization import make_search_form
from recommender.structures import Ints

MAX_TEXT_LENGTH = 200  # characters read from each string
STEM_LENGTH = 4

# Character classes. In the scripts from HAN on, a word may end after any letter.
SEPARATOR, ACCENT, MARK, SIGN, DIGIT, LOWER, UPPER, HAN, KATAKANA, UNSPACED = range(10)
# The boundary before a letter, weakest first: none, one between letters of an unspaced script,
# a change of character class, or a separator.
NO_BOUNDARY, POSSIBLE_BOUNDARY, CLASS_BOUNDARY, SEPARATOR_BOUNDARY = range(4)

Letters = NDArray[np.uint16]
CodePoints = NDArray[np.uint32]
Bytes = NDArray[np.uint8]

_SCRIPT_PATTERNS = (
    (HAN, re.compile("CJK|IDEOGRAPHIC|HANGUL")),
    (KATAKANA, re.compile("(HALFWIDTH )?KATAKANA")),
    (UNSPACED, re.compile("HIRAGANA|THAI|LAO|KHMER|MYANMAR|TIBETAN")),
)


@serializable
class TokenizedText(NamedTuple):
    """Strings as letters and digits, without case, accents, spaces or punctuation."""

    offsets: Ints  # where each string starts in the arrays below
    letters: Letters
    boundaries: Bytes
    classes: Bytes
    source_indices: Bytes  # each letter's index in its original string


@serializable
class Tokenizer(NamedTuple):
    """The class and the folded form of each character in Unicode's Basic Multilingual Plane."""

    classes: Bytes
    folded_letters: Letters

    def tokenize(self, strings: Sequence[str]) -> TokenizedText:
        return freeze_arrays(_tokenize(self, *encode_code_points(strings)))


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text)[:MAX_TEXT_LENGTH]


def encode_code_points(strings: Sequence[str]) -> tuple[CodePoints, Ints]:
    """Return the concatenated code points of the normalized `strings`, and their lengths."""
    joined, lengths = "".join(strings), list(map(len, strings))
    if not joined.isascii() or max(lengths, default=0) > MAX_TEXT_LENGTH:
        strings = list(map(normalize_text, strings))
        joined, lengths = "".join(strings), list(map(len, strings))
    code_points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    return code_points, np.array(lengths, np.int32)


@cache
def build_tokenizer() -> Tokenizer:
    characters = list(map(chr, range(0x10000)))
    classes = list(map(_classify_character, characters))
    forms = (
        character if character_class in (SEPARATOR, HAN) else make_search_form(character)
        for character, character_class in zip(characters, classes, strict=True)
    )
    folded = [ord(form[0]) & 0xFFFF for form in forms]
    return freeze_arrays(Tokenizer(np.array(classes, np.uint8), np.array(folded, np.uint16)))


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character in "+#":
        return SIGN
    if "\u0300" <= character <= "\u036f":
        return ACCENT
    if category[0] == "L":
        name = unicodedata.name(character, "")
        case = UPPER if category in ("Lu", "Lt") else LOWER
        return next((script for script, pattern in _SCRIPT_PATTERNS if pattern.match(name)), case)
    return MARK if category in ("Mn", "Mc") else DIGIT if category == "Nd" else SEPARATOR


@kernel()
def _tokenize(tokenizer: Tokenizer, code_points: CodePoints, lengths: Ints) -> TokenizedText:
    offsets = np.empty(len(lengths) + 1, np.int64)
    letters = np.empty(len(code_points), np.uint16)
    boundaries = np.empty(len(code_points), np.uint8)
    classes = np.empty(len(code_points), np.uint8)
    source_indices = np.empty(len(code_points), np.uint8)
    offsets[0] = size = start = 0
    for string in range(len(lengths)):
        end, previous = start + lengths[string], SEPARATOR
        for index in range(start, end):
            code_point = code_points[index]
            # The supplementary planes hold emoji and rare ideographs, each a word by itself.
            is_basic = code_point < 0x10000
            current = tokenizer.classes[code_point] if is_basic else HAN
            following = SEPARATOR
            if index + 1 < end:
                following = tokenizer.classes[code_points[index + 1] & 0xFFFF]
            if current == SIGN and (previous not in (LOWER, UPPER) or following in (LOWER, UPPER)):
                current = SEPARATOR  # A sign belongs to "C++" and "F#", but not to "rain+wind".
            if current == ACCENT:
                continue
            if current == SEPARATOR or (current == MARK and previous == SEPARATOR):
                previous = SEPARATOR
                continue
            if current in (MARK, SIGN):
                boundary, current = NO_BOUNDARY, previous
            elif previous == SEPARATOR:
                boundary = SEPARATOR_BOUNDARY
            elif current != previous:
                boundary = NO_BOUNDARY if previous == UPPER and current == LOWER else CLASS_BOUNDARY
            elif current == UPPER and following == LOWER:
                boundary = CLASS_BOUNDARY  # The last capital of "XMLParser" starts a word.
            else:
                boundary = POSSIBLE_BOUNDARY if current >= HAN else NO_BOUNDARY
            letters[size] = (
                tokenizer.folded_letters[code_point] if is_basic else code_point & 0xFFFF
            )
            boundaries[size], classes[size], source_indices[size] = boundary, current, index - start
            previous = current
            size += 1
        offsets[string + 1], start = size, end
    return TokenizedText(
        offsets, letters[:size], boundaries[:size], classes[:size], source_indices[:size]
    )


@kernel_helper
def extend_hash(prefix_hash: int, letter: int) -> int:
    """Return the 62-bit hash of a prefix followed by `letter`. The empty prefix hashes to 0."""
    mixed = np.uint64(prefix_hash + letter + 1) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64((mixed ^ mixed >> np.uint64(29)) >> np.uint64(2))  # type: ignore[return-value]


@kernel_helper
def hash_term(letters: Letters, start: int, end: int) -> int:
    """Return the 31-bit hash of `letters[start:end]`. Model files store these hashes."""
    prefix_hash = 0
    for index in range(start, end):
        prefix_hash = extend_hash(prefix_hash, letters[index])
    return prefix_hash >> 31


@kernel_helper
def find_word_end(boundaries: Bytes, start: int, end: int, min_boundary: int) -> int:
    """Return the index of the first boundary after `start` that is at least `min_boundary`."""
    index = start + 1
    while index < end and boundaries[index] < min_boundary:
        index += 1
    return index


@kernel()
def hash_strings(text: TokenizedText) -> Ints:
    """Hash each whole string as one term."""
    terms = np.empty(len(text.offsets) - 1, np.int32)
    for string in range(len(terms)):
        terms[string] = hash_term(text.letters, text.offsets[string], text.offsets[string + 1])
    return terms


@kernel()
def extract_terms(text: TokenizedText) -> RaggedArray:
    """Return the distinct terms of each string: words and stems, or letters and bigrams."""
    letters, boundaries = text.letters, text.boundaries
    offsets = np.empty(len(text.offsets), np.int64)
    terms = np.empty(2 * len(letters), np.int32)
    offsets[0] = size = 0
    for string in range(len(offsets) - 1):
        start, string_end = text.offsets[string], text.offsets[string + 1]
        while start < string_end:
            end = find_word_end(boundaries, start, string_end, POSSIBLE_BOUNDARY)
            if end < string_end and boundaries[end] == POSSIBLE_BOUNDARY:
                second_end = find_word_end(boundaries, end, string_end, POSSIBLE_BOUNDARY)
            else:
                second_end = min(end, start + STEM_LENGTH)
            for term in (hash_term(letters, start, end), hash_term(letters, start, second_end)):
                index = offsets[string]
                while index < size and terms[index] != term:
                    index += 1
                if index == size:
                    terms[size] = term
                    size += 1
            start = end
        offsets[string + 1] = size
    return RaggedArray(offsets, terms[:size])
