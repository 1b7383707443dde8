"""Find the tags that occur in a text, exactly or approximately, with or without spaces."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays, serializable
from recommender.methods.blend.tokenization import (
    DIGIT,
    NO_BOUNDARY,
    POSSIBLE_BOUNDARY,
    TokenizedText,
    extend_hash,
    find_word_end,
)
from recommender.structures import Bools, Ints

MAX_TAG_LETTERS = 32
MAX_SUFFIX_LENGTH = 3
MIN_STEM_LENGTH = 3
MAX_BUCKET_ENTRIES = 24  # bounds the work where very many tags share a stem
MAX_MATCHES_PER_STRING = 128

# Match types, weakest first. "restraint", "rainforest", "rains" and "rain" match the tag "rain"
# as SUBSTRING, COMPOUND, INFLECTED and EXACT. "trained" matches "training" as STEM.
NO_MATCH, SUBSTRING, STEM, COMPOUND, INFLECTED, EXACT = range(6)
# The columns of a match. STRING indexes the searched strings; START and END count its letters.
STRING, TAG, MATCH_TYPE, START, END = range(5)


@serializable
class LexicalMatcher(NamedTuple):
    """A hash table of each tag's letters, and of its stems: the letters without a short suffix."""

    bucket_offsets: Ints
    hashes: Ints
    tags: Ints
    suffix_lengths: Ints
    prefix_filter: Bools  # by hash: False if no tag starts with those letters, which ends a scan

    @classmethod
    def from_tags(cls, tag_text: TokenizedText) -> LexicalMatcher:
        hashes = _hash_stems(tag_text)
        suffix_lengths, tags = np.nonzero(hashes)
        hashes = hashes[suffix_lengths, tags]
        bucket_count = 2 << len(hashes).bit_length()
        buckets = hashes % bucket_count
        offsets, order = RaggedArray.from_groups(buckets, np.arange(len(hashes)), bucket_count)
        tags, suffix_lengths = tags[order].astype(np.int32), suffix_lengths[order].astype(np.int8)
        prefix_filter = np.zeros(4 << len(tag_text.letters).bit_length(), np.bool_)
        _mark_prefixes(prefix_filter, tag_text)
        return freeze_arrays(cls(offsets, hashes[order], tags, suffix_lengths, prefix_filter))


@kernel()
def _mark_prefixes(prefix_filter: Bools, tag_text: TokenizedText) -> None:
    for tag in range(len(tag_text.offsets) - 1):
        prefix_hash = 0
        for index in range(tag_text.offsets[tag], tag_text.offsets[tag + 1]):
            prefix_hash = extend_hash(prefix_hash, tag_text.letters[index])
            prefix_filter[prefix_hash & (len(prefix_filter) - 1)] = True


@kernel()
def _hash_stems(tag_text: TokenizedText) -> Ints:
    """Return hashes by suffix length and tag, with 0 where there is no such stem."""
    hashes = np.zeros((MAX_SUFFIX_LENGTH + 1, len(tag_text.offsets) - 1), np.int64)
    for tag in range(hashes.shape[1]):
        start, end = tag_text.offsets[tag], tag_text.offsets[tag + 1]
        prefix_hash = 0
        for index in range(start, min(end, start + MAX_TAG_LETTERS)):
            prefix_hash = extend_hash(prefix_hash, tag_text.letters[index])
            length, suffix = index + 1 - start, end - index - 1
            is_stem = suffix <= MAX_SUFFIX_LENGTH and length >= MIN_STEM_LENGTH + (suffix > 1)
            if suffix == 0 or (is_stem and tag_text.classes[index] != DIGIT):
                hashes[suffix, tag] = prefix_hash
    return hashes


@kernel_helper
def _classify_match(length: int, starts_word: bool, word_suffix: int, tag_suffix: int) -> int:
    """Classify `length` shared letters by how many letters of the word and of the tag follow."""
    if tag_suffix:
        if not starts_word or word_suffix > MAX_SUFFIX_LENGTH:
            return NO_MATCH
        if word_suffix:
            return NO_MATCH if length == MIN_STEM_LENGTH else STEM
        return INFLECTED
    if starts_word and not word_suffix:
        return EXACT
    if length < MIN_STEM_LENGTH + (not starts_word and word_suffix > 0):
        return NO_MATCH
    if starts_word and word_suffix <= (MAX_SUFFIX_LENGTH if length > MIN_STEM_LENGTH else 1):
        return INFLECTED
    return COMPOUND if starts_word or not word_suffix else SUBSTRING


@kernel()
def find_matches(matcher: LexicalMatcher, text: TokenizedText) -> Ints:
    """Return a row for each tag's best match in each string of `text`."""
    string_count = len(text.offsets) - 1
    # Any query fits whole. The titles of a corpus get about one match for each letter.
    capacity = len(text.letters) + MAX_MATCHES_PER_STRING * min(string_count, 64)
    matches = np.empty((capacity, END + 1), np.int32)
    size = 0
    for string in range(string_count):
        string_start, string_end = text.offsets[string], text.offsets[string + 1]
        first_match, max_size = size, min(size + MAX_MATCHES_PER_STRING, capacity)
        for start in range(string_start, string_end):
            starts_word = text.boundaries[start] != NO_BOUNDARY
            prefix_hash, word_end = 0, start
            for end in range(start + 1, min(string_end, start + MAX_TAG_LETTERS) + 1):
                prefix_hash = extend_hash(prefix_hash, text.letters[end - 1])
                if not matcher.prefix_filter[prefix_hash & (len(matcher.prefix_filter) - 1)]:
                    break
                if word_end < end:
                    if word_end > start and not starts_word:
                        break
                    word_end = find_word_end(
                        text.boundaries, end - 1, string_end, POSSIBLE_BOUNDARY
                    )
                bucket = prefix_hash & (len(matcher.bucket_offsets) - 2)
                first_entry = matcher.bucket_offsets[bucket]
                end_entry = min(
                    matcher.bucket_offsets[bucket + 1], first_entry + MAX_BUCKET_ENTRIES
                )
                for entry in range(first_entry, end_entry):
                    if matcher.hashes[entry] != prefix_hash:
                        continue
                    tag, tag_suffix = matcher.tags[entry], matcher.suffix_lengths[entry]
                    match_type = _classify_match(
                        end - start, starts_word, word_end - end, tag_suffix
                    )
                    if match_type == NO_MATCH:
                        continue
                    row = first_match
                    while row < size and matches[row, TAG] != tag:
                        row += 1
                    best_type = matches[row, MATCH_TYPE] if row < size else NO_MATCH
                    if row < max_size and match_type > best_type:
                        matches[row, STRING], matches[row, TAG] = string, tag
                        matches[row, MATCH_TYPE] = match_type
                        matches[row, START] = start - string_start
                        matches[row, END] = end - string_start
                        size = max(size, row + 1)
    return matches[:size]
