"""The words of a title that could be tags, whether or not any post has them yet."""

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.file_names import remove_extension
from recommender.methods.blend.tokenization import (
    CLASS_BOUNDARY,
    DIGIT,
    HAN,
    LOWER,
    SEPARATOR_BOUNDARY,
    UNSPACED,
    UPPER,
    TokenizedText,
    Tokenizer,
    find_word_end,
    normalize_text,
)
from recommender.normalization import make_tag_key
from recommender.structures import Ints

MIN_WORD_LENGTH, MAX_WORD_LENGTH = 3, 24
MAX_HAN_WORD_LENGTH = 4  # A longer run is a phrase, which the tokenizer cannot segment.

_DEFAULT_NAME = "untitled"


def extract_title_words(tokenizer: Tokenizer, title: str) -> list[str]:
    """Return tag keys such as "rain", "raindrops" and "drops" for the title "RainDrops.wav"."""
    title = remove_extension(normalize_text(title))
    spans = _find_word_spans(tokenizer.tokenize([title])).tolist()
    words = (make_tag_key(title[start:end]) for start, end in spans)
    return [word for word in words if word != _DEFAULT_NAME]


@kernel()
def _find_word_spans(title: TokenizedText) -> Ints:
    """Return the start and end of each word, and of two-word compounds such as "120bpm"."""
    boundaries, classes, sources = title.boundaries, title.classes, title.source_indices
    title_end = len(title.letters)
    spans = np.empty((2 * title_end, 2), np.int32)
    size = start = 0
    while start < title_end:
        end = find_word_end(boundaries, start, title_end, CLASS_BOUNDARY)
        word_class, length = classes[start], end - start
        if word_class == HAN:
            is_word = length <= MAX_HAN_WORD_LENGTH
        else:
            is_word = (
                word_class not in (DIGIT, UNSPACED) and MIN_WORD_LENGTH <= length <= MAX_WORD_LENGTH
            )
        if is_word:
            spans[size, 0], spans[size, 1] = sources[start], sources[end - 1] + 1
            size += 1
        if (
            boundaries[start] == SEPARATOR_BOUNDARY
            and end < title_end
            and boundaries[end] == CLASS_BOUNDARY
        ):
            compound_end = find_word_end(boundaries, end, title_end, CLASS_BOUNDARY)
            if (
                (compound_end == title_end or boundaries[compound_end] == SEPARATOR_BOUNDARY)
                and word_class < HAN
                and classes[end] in (LOWER, UPPER)
                and compound_end - start <= MAX_WORD_LENGTH
            ):
                spans[size, 0], spans[size, 1] = sources[start], sources[compound_end - 1] + 1
                size += 1
        start = end
    return spans[:size]
