"""The three forms of a tag (display name, unique key, search form), and the limits on a post."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

from recommender.errors import TagError

MAX_TAG_LENGTH = 255
MAX_TAGS_PER_POST = 500
MAX_TITLE_LENGTH = 1000
MAX_DESCRIPTION_LENGTH = 100_000
MAX_ID_LENGTH = 500

_INVISIBLE = re.compile("[\u200b\ufeff]")
_UNSTORABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
# Marks in other blocks are vowels or change the sound, as in Devanagari, Thai and kana.
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNDECOMPOSED_LETTERS = str.maketrans("\u0131\u00f8\u0142\u0111", "iold")


def normalize_nfc(text: str, max_length: int) -> str:
    """Return `text` in NFC, or unchanged if it would exceed `max_length` even in NFC.

    Composition is quadratic in a run of combining marks, and joins at most four characters.
    """
    return text if len(text) > 4 * max_length else unicodedata.normalize("NFC", text)


def normalize_tag_name(text: str, max_length: int = MAX_TAG_LENGTH) -> str:
    """Return the display name: NFC, trimmed, with inner spaces collapsed."""
    if text.isascii():
        return " ".join(text.split())
    return normalize_nfc(" ".join(_INVISIBLE.sub("", text).split()), max_length)


def make_tag_key(text: str) -> str:
    """Return the name in lower case. Spellings with the same key are the same tag."""
    return normalize_tag_name(text.lower())


def make_tag_keys(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct, non-empty keys of `texts`, in input order."""
    if isinstance(texts, str):
        raise TypeError(f"Tags are a list of strings: pass [{texts!r}], not {texts!r}.")
    return tuple(key for key in dict.fromkeys(map(make_tag_key, texts)) if key)


def are_tag_keys(tag_lists: Sequence[Sequence[str]]) -> bool:
    """Return True only if `make_tag_keys` would change no list. Makes no call per tag."""
    if str in map(type, tag_lists):
        return False
    tags = list(chain.from_iterable(tag_lists))
    joined = "|".join(tags)
    is_padded = " " in joined and (" |" in joined or "| " in joined)
    has_duplicates = sum(map(len, map(set, tag_lists))) < len(tags)
    is_normalized = joined == normalize_tag_name(joined.lower(), max_length=len(joined))
    return all(tags) and is_normalized and not (is_padded or has_duplicates)


def validate_tag_name(text: str) -> str:
    """Return the normalized name, empty for a blank tag. Raise if it cannot be stored."""
    name = normalize_tag_name(text)
    if len(name) > MAX_TAG_LENGTH:
        raise TagError(
            f"The tag {name[:40] + '…'!r} has {len(name)} characters; "
            f"the limit is {MAX_TAG_LENGTH}."
        )
    if _UNSTORABLE.search(name):
        raise TagError(f"The tag {name!r} contains a control character.")
    return name


def make_search_form(text: str) -> str:
    """Return `text` without accents, width, case, spaces or punctuation. It is not unique."""
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    folded = folded.translate(_UNDECOMPOSED_LETTERS).strip().lstrip("#")
    # A later "#" is part of the name, as in C# and F#m.
    characters = (c for c in folded if c == "#" or unicodedata.category(c)[0] not in "PZC")
    return unicodedata.normalize("NFC", "".join(characters)) or make_tag_key(text)
