"""Migration of blend's format-1 model files, by fitting again on the posts that they hold.

Only the options, the posts and the vocabulary are read, so it works with any set of features.

Format 1 holds each title as hashed terms, not as text. Training needs text, so titles are
reconstructed by looking the hashes up in a dictionary. The final counts use the stored hashes,
which also cover the words that the dictionary lacks.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, product
from string import ascii_lowercase, digits
from typing import Any

import msgspec
import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.blend import Blend, BlendOptions
from recommender.methods.blend.arrays import RaggedArray
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.tokenization import STEM_LENGTH, build_tokenizer, hash_strings
from recommender.structures import Ints

SUFFIXES = "", "s", "es", "d", "ed", "ing", "er", "y"


def migrate_format_1(fields: Mapping[str, Any]) -> Blend:
    """`fields` is the model as nested dictionaries of arrays and plain values."""
    vocabulary, archive = fields["vocabulary"], fields["evidence"]["archive"]
    tags = _decode_strings(vocabulary["tags"])
    title_terms = RaggedArray(archive["terms"]["offsets"], archive["terms"]["items"])
    posts = Folksonomy(
        users=_decode_strings(vocabulary["users"]),
        resources=_decode_strings(vocabulary["resources"]),
        tags=tags,
        user_ids=archive["users"],
        resource_ids=archive["resources"],
        times=archive["times"],
        titles=reconstruct_titles(title_terms, tags),
        private=np.zeros(len(archive["times"]), np.bool_),
        offsets=archive["tags"]["offsets"],
        tag_ids=archive["tags"]["items"],
    )
    model = Blend.fit(posts, msgspec.convert(fields["options"], BlendOptions))
    return model.recount(Corpus(posts, title_terms))


def reconstruct_titles(title_terms: RaggedArray, tags: Iterable[str]) -> list[str]:
    """Return each title's distinct words, with a placeholder for each that is not recovered."""
    words = _build_dictionary(title_terms.items, tags)
    terms = title_terms.items.tolist()
    return [
        " ".join(_reconstruct_words(terms[start:end], words))
        for start, end in pairwise(title_terms.offsets.tolist())
    ]


def _decode_strings(index: Mapping[str, Any]) -> list[str]:
    text, spans = index["text"].tobytes(), pairwise(index["offsets"].tolist())
    return [text[start:end].decode(errors="surrogatepass") for start, end in spans]


def _build_dictionary(terms: Ints, tags: Iterable[str]) -> dict[int, str]:
    """Map `terms` to short Latin words, short numbers, and the inflected words of `tags`."""
    short_words = (
        "".join(letters)
        for alphabet in (ascii_lowercase, digits)
        for length in range(1, STEM_LENGTH + 1)
        for letters in product(alphabet, repeat=length)
    )
    bases: set[str] = set()
    for tag in tags:
        tag_words = re.split(r"[\s_-]+", tag)
        bases.update(tag_words, ["".join(tag_words)])
    # "tap" gives "tapping" by doubling its last letter, and "shake" gives "shaking" by dropping it.
    stems = (stem for base in sorted(bases) for stem in (base + base[-1:], base[:-1], base))
    words = list(chain((stem + suffix for stem in stems for suffix in SUFFIXES), short_words))
    hashes = hash_strings(build_tokenizer().tokenize(words))
    return {int(hashes[index]): words[index] for index in np.flatnonzero(np.isin(hashes, terms))}


def _reconstruct_words(terms: Sequence[int], words: Mapping[int, str]) -> Iterator[str]:
    """In `terms`, a word longer than `STEM_LENGTH` is followed by its stem."""
    previous = ""
    for index, term in enumerate(terms):
        word = words.get(term)
        if word is None:
            stem = words.get(terms[index + 1], "") if index + 1 < len(terms) else ""
            word = _make_placeholder(term, stem)
        if word != previous[:STEM_LENGTH]:
            yield word
        previous = word


def _make_placeholder(term: int, stem: str) -> str:
    """Return a word of five to nine letters or digits that starts with `stem` if that is one."""
    alphabet = digits if stem.isdecimal() else ascii_lowercase
    suffix = "".join(alphabet[(term >> shift) % len(alphabet)] for shift in range(0, 27, 3))
    return ((stem if len(stem) == STEM_LENGTH else "") + suffix)[: STEM_LENGTH + 1 + term % 5]
