"""Articles, prepositions, conjunctions and pronouns, by the language of the text they are in."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from recommender.structures import Ints, StringIndex

ENGLISH = 0  # Languages are numbered in the order of `build_function_words`.
ENGLISH_WORD_COUNT = 30_000  # the most frequent
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class FunctionWords:
    """Model files hold this, so that serving loads no word list."""

    words: StringIndex
    languages: Ints  # by word, a bit for each language in which it is a function word
    english_hashes: NDArray[np.uint32]  # sorted; of English words of any kind

    def __contains__(self, word: str) -> bool:
        """Return whether `word` is a function word in any language."""
        return word in self._languages_by_word

    def is_english_function_word(self, word: str) -> bool:
        return bool(self._languages_by_word.get(word, 0) >> ENGLISH & 1)

    def find_in_text(self, text: str) -> set[str]:
        """Return the words of `text` that are function words in its language, in lower case.

        That is the language with the most of them, or English if most other words are English:
        "Van door slam" has two Dutch function words, and "Die Nacht" has one German.
        """
        by_word = self._languages_by_word
        languages = {word: by_word.get(word, 0) for word in WORD.findall(text.lower())}
        masks = [mask for mask in languages.values() if mask]
        if not masks:
            return set()
        language = max(
            range(max(masks).bit_length()), key=lambda bit: sum(mask >> bit & 1 for mask in masks)
        )
        words = {word for word, mask in languages.items() if mask >> language & 1}
        other_words = [word for word in languages if word not in words and len(word) > 2]
        if language != ENGLISH and self._is_mostly_english(other_words):
            words = {word for word in words if not self._is_mostly_english([word])}
        return words | {word for word, mask in languages.items() if mask >> ENGLISH & 1}

    @cached_property
    def _languages_by_word(self) -> dict[str, int]:
        return dict(zip(self.words, self.languages.tolist(), strict=True))

    def _is_mostly_english(self, words: list[str]) -> bool:
        hashes, known = _hash_words(words), self.english_hashes
        is_known = known.take(known.searchsorted(hashes), mode="clip") == hashes
        return not words or bool(is_known.mean() > 0.5)


def _hash_words(words: list[str]) -> NDArray[np.uint32]:
    return np.array([crc32(word.encode()) for word in words], np.uint32)


@cache
def build_function_words() -> FunctionWords:
    # Larger stop lists hold nouns, such as "fire" and "computer". Serving needs neither import.
    from bm25s import stopwords
    from spellchecker import SpellChecker

    word_lists = (  # The first language wins a tie.
        stopwords.STOPWORDS_EN_PLUS,
        stopwords.STOPWORDS_GERMAN,
        stopwords.STOPWORDS_SPANISH,
        stopwords.STOPWORDS_FRENCH,
        stopwords.STOPWORDS_PORTUGUESE,
        stopwords.STOPWORDS_ITALIAN,
        stopwords.STOPWORDS_DUTCH,
        stopwords.STOPWORDS_RUSSIAN,
        stopwords.STOPWORDS_TURKISH,
        stopwords.STOPWORDS_SWEDISH,
        stopwords.STOPWORDS_DANISH,
        stopwords.STOPWORDS_NORWEGIAN,
    )
    languages: dict[str, int] = {}
    for language, words in enumerate(word_lists):
        for word in words:
            languages[word] = languages.get(word, 0) | 1 << language
    english = Counter(SpellChecker("en").word_frequency.dictionary).most_common(ENGLISH_WORD_COUNT)
    return FunctionWords(
        words=StringIndex.from_strings(languages),
        languages=np.array(list(languages.values()), np.int16),
        english_hashes=np.sort(_hash_words([word for word, _ in english])),
    )
