"""Tags that occur in the title or in an input tag, and title words that are not tags yet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import EMPTY_SLOT, RaggedArray, find_slot, freeze_arrays
from recommender.methods.blend.candidates import QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.features.resource_tags import ResourceTags
from recommender.methods.blend.features.user_history import UserHistory
from recommender.methods.blend.inverted_index import QueryTerms
from recommender.methods.blend.lexical_matching import (
    END,
    EXACT,
    INFLECTED,
    MATCH_TYPE,
    MIN_STEM_LENGTH,
    START,
    STRING,
    TAG,
    find_matches,
)
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.tagger_influence import limit_postings
from recommender.methods.blend.tokenization import (
    DIGIT,
    NO_BOUNDARY,
    POSSIBLE_BOUNDARY,
    TokenizedText,
    find_word_end,
    hash_term,
)
from recommender.structures import Bools, Floats, Ints, pack_pairs

MAX_SAMPLED_TITLES = 200_000
FULL_RELIABILITY_RATE = 0.15  # Titles are fully reliable if they contain this share of the tags.
PREFIX_LENGTH = 5


@dataclass(frozen=True, eq=False)
class LexicalMatches(FeatureGroup):
    option_name = "spelling"
    schema = FeatureSchema(
        candidate=(
            "match_type",  # in the title
            "conversion_rate",  # how often such a match became a tag
            "match_count",
            "match_position",
            "covering_conversion_rate",  # of a longer tag whose match contains this one
            "input_match_type",  # in an input tag
            "title_word_position",
            "title_word_post_count",  # the titles that contain the word
            "title_word_skip_count",  # those of the user's in which it did not become a tag
            "title_overlap",  # the share of its letters that start words of the title
            "input_overlap",  # the same for the input tags
            "letter_count",
            "word_count",
            "digit_share",
            "same_prefix_score",  # sums over the other top candidates with the same prefix
            "same_prefix_user_share",
            "same_prefix_resource_share",
        ),
        query=("input_title_overlap", "title_word_count"),
    )

    match_counts: Floats  # by whether the match is exact, and by tag
    conversion_counts: Floats
    title_reliability: float  # 1 where titles contain tags, as for sounds; near 0 for film titles

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        matches, is_converted = corpus.compute_once(_match_titles)
        posts, tag_count = corpus.posts, corpus.tag_count
        post_weights = mask / np.sqrt(corpus.count_tagger_posts(mask))
        cells = matches[:, TAG] + tag_count * (matches[:, MATCH_TYPE] == EXACT)

        def sum_by_cell(weights: Floats) -> Floats:
            totals = np.bincount(cells, weights, 2 * tag_count).reshape(2, tag_count)
            return freeze_arrays(totals.astype(np.float32))

        offsets, order = RaggedArray.from_groups(cells, np.arange(len(cells)), 0)
        postings = freeze_arrays(RaggedArray(offsets, matches[order, STRING]))
        match_weights = np.empty(len(cells))
        match_weights[order], _ = limit_postings(postings, corpus.taggers, mask)
        tag_weights = (post_weights * (posts.title_terms.row_lengths > 0))[posts.tags.row_indices]
        in_title, total = tag_weights[posts.is_in_title].sum(), tag_weights.sum()
        return cls(
            match_counts=sum_by_cell(match_weights),
            conversion_counts=sum_by_cell(match_weights * is_converted),
            title_reliability=min(float((in_title + 2) / (FULL_RELIABILITY_RATE * total + 2)), 1.0),
        )

    def generate_candidates(self, context: QueryContext) -> None:
        _add_matches(
            context.candidates,
            context.get_table(self.schema),
            find_matches(context.vocabulary.matcher, context.query.text),
            context.query.title_words,
            context.counts.tag_post_counts,
            self.match_counts,
            self.conversion_counts,
            self.title_reliability,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = rows["conversion_rate"] * (0.55 + 0.75 * rows["conversion_rate"])
        if word_count := len(context.query.title_words):
            user_rate = context.get_table(UserHistory.schema)["in_title_rate"][QUERY_ROW]
            word_scores = (rows["match_type"] == 0) * (0.11 + 0.2 / (word_count + 2))
            word_scores += 0.2 * user_rate
            scores += self.title_reliability * word_scores * (rows["title_word_position"] > 0)
        scores *= context.input_discount
        scores += 0.003 * rows["input_match_type"]
        return scores

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        query, table = context.query, context.get_table(self.schema)
        terms, prefixes = _compare_letters(
            table, top.rows, top.tags, context.vocabulary.tag_text, query.new_tag_text, query.text
        )
        history = query.history
        _count_title_words(
            table, top.rows, top.tags, terms, query.title_terms, history.posts, history.post_ids
        )
        _sum_by_prefix(
            table,
            top.rows,
            prefixes,
            top.scores,
            context.get_table(UserHistory.schema),
            context.get_table(ResourceTags.schema),
        )

    def has_evidence(self, context: QueryContext) -> bool:
        return bool(context.query.title)

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        features = context.get_table(self.schema)[row]
        if features["title_word_position"] or features["match_type"] == EXACT:
            return "in the title"
        if features["match_type"]:
            return "like a word in the title"
        return "spelled like a tag you entered"


def _match_titles(corpus: Corpus) -> tuple[Ints, Bools]:
    """Return the matches in the titles, by post id, and which of them became tags."""
    matcher = corpus.vocabulary.matcher
    step = 1 + len(corpus) // MAX_SAMPLED_TITLES
    titles = [title or "" for title in corpus.folksonomy.titles[::step]]
    matches = find_matches(matcher, corpus.vocabulary.tokenizer.tokenize(titles))
    matches[:, STRING] *= step
    assignments = pack_pairs(corpus.posts.tags.row_indices, corpus.posts.tags.items)
    return matches, np.isin(pack_pairs(matches[:, STRING], matches[:, TAG]), assignments)


@kernel()
def _add_matches(
    candidates: CandidateSet,
    table: FeatureTable,
    matches: Ints,
    title_words: Ints,
    tag_post_counts: Floats,
    match_counts: Floats,
    conversion_counts: Floats,
    title_reliability: float,
) -> None:
    """Add the `matches` in the query's text, where string 0 is the title, and `title_words`."""
    title_end = 0
    while title_end < len(matches) and matches[title_end, STRING] == 0:
        title_end += 1
    for index in range(title_end):
        tag, match_type = matches[index, TAG], matches[index, MATCH_TYPE]
        if not tag_post_counts[tag]:
            continue
        row, is_exact = table[add_candidate(candidates, tag)], int(match_type == EXACT)
        start, end = matches[index, START], matches[index, END]
        prior = title_reliability * (0.5 if is_exact else 0.2 if match_type == INFLECTED else 0.05)
        row.match_type, row.match_position = match_type, 1 + start
        row.match_count = match_counts[is_exact, tag]
        row.conversion_rate = (conversion_counts[is_exact, tag] + prior) / (row.match_count + 1)
        for other in range(title_end):
            is_covering = matches[other, START] <= start and end <= matches[other, END]
            if is_covering and other != index and matches[other, MATCH_TYPE] == EXACT:
                other_tag = matches[other, TAG]
                rate = conversion_counts[1, other_tag] / (match_counts[1, other_tag] + 1)
                row.covering_conversion_rate = max(row.covering_conversion_rate, rate)
    for index, tag in enumerate(title_words):
        row = table[add_candidate(candidates, tag)]
        row.title_word_position = row.title_word_position or index + 1
    table[QUERY_ROW].title_word_count = len(title_words)
    for index in range(title_end, len(matches)):
        if tag_post_counts[matches[index, TAG]]:
            row = table[add_candidate(candidates, matches[index, TAG])]
            row.input_match_type = max(row.input_match_type, matches[index, MATCH_TYPE])


@kernel_helper
def _compute_overlap(
    tags: TokenizedText, tag: int, text: TokenizedText, word_starts: Ints, string_ends: Ints
) -> float:
    """Return the share of the tag's letters in prefixes shared with the words at `word_starts`."""
    start, tag_end, shared = tags.offsets[tag], tags.offsets[tag + 1], 0
    while start < tag_end:
        end, longest = find_word_end(tags.boundaries, start, tag_end, POSSIBLE_BOUNDARY), 0
        for word in word_starts:
            length, max_length = 0, min(end - start, string_ends[word] - word)
            while (
                length < max_length and text.letters[word + length] == tags.letters[start + length]
            ):
                length += 1
            longest = max(longest, length)
        if longest >= min(MIN_STEM_LENGTH, end - start):
            shared += longest
        start = end
    return float(shared / max(tag_end - tags.offsets[tag], 1))


@kernel()
def _compare_letters(
    table: FeatureTable,
    top_rows: Ints,
    top_tags: Ints,
    known_tags: TokenizedText,
    new_tags: TokenizedText,
    text: TokenizedText,
) -> tuple[Ints, Ints]:
    """Compare the top tags with the query's `text`. Return the hash of each tag and its prefix."""
    starts, string_ends = (
        np.empty(len(text.letters), np.int32),
        np.empty(len(text.letters), np.int32),
    )
    input_count, start_count, title_start_count = len(text.offsets) - 2, 0, 0
    for string in range(input_count + 1):
        for index in range(text.offsets[string], text.offsets[string + 1]):
            starts[start_count], string_ends[index] = index, text.offsets[string + 1]
            start_count += text.boundaries[index] != NO_BOUNDARY
        if string == 0:
            title_start_count = start_count
    title_starts, input_starts = starts[:title_start_count], starts[title_start_count:start_count]
    for string in range(1, input_count + 1):
        overlap = _compute_overlap(text, string, text, title_starts, string_ends)
        table[QUERY_ROW].input_title_overlap += overlap / input_count

    known_count = len(known_tags.offsets) - 1
    terms, prefixes = np.empty(len(top_rows), np.int32), np.empty(len(top_rows), np.int32)
    for index in range(len(top_rows)):
        row, is_known = table[top_rows[index]], top_tags[index] < known_count
        tags = known_tags if is_known else new_tags
        tag = top_tags[index] - (0 if is_known else known_count)
        start, end = tags.offsets[tag], tags.offsets[tag + 1]
        terms[index] = hash_term(tags.letters, start, end)
        prefixes[index] = hash_term(tags.letters, start, min(end, start + PREFIX_LENGTH))
        row.title_overlap = _compute_overlap(tags, tag, text, title_starts, string_ends)
        row.input_overlap = _compute_overlap(tags, tag, text, input_starts, string_ends)
        row.letter_count = end - start
        for letter in range(start, end):
            row.word_count += tags.boundaries[letter] > POSSIBLE_BOUNDARY
            row.digit_share += (tags.classes[letter] == DIGIT) / row.letter_count
    return terms, prefixes


@kernel()
def _count_title_words(
    table: FeatureTable,
    top_rows: Ints,
    top_tags: Ints,
    top_terms: Ints,
    title_terms: QueryTerms,
    history: PostArrays,
    history_ids: Ints,
) -> None:
    """For each top tag that is a term of the title, count the earlier titles with that term."""
    for index in range(len(top_rows)):
        slot = find_slot(title_terms.slots, top_terms[index])
        if title_terms.slots[slot] == EMPTY_SLOT:
            continue
        row = table[top_rows[index]]
        row.title_word_post_count = 1 + title_terms.post_counts[title_terms.key_indices[slot]]
        for post in history_ids:
            is_skipped = False
            for item in range(
                history.title_terms.offsets[post], history.title_terms.offsets[post + 1]
            ):
                is_skipped |= history.title_terms.items[item] == top_terms[index]
            if is_skipped:
                for item in range(history.tags.offsets[post], history.tags.offsets[post + 1]):
                    is_skipped &= history.tags.items[item] != top_tags[index]
            row.title_word_skip_count += is_skipped


@kernel()
def _sum_by_prefix(
    table: FeatureTable,
    top_rows: Ints,
    prefixes: Ints,
    scores: Floats,
    history_table: FeatureTable,
    resource_table: FeatureTable,
) -> None:
    for index in range(len(top_rows)):
        row = table[top_rows[index]]
        for other in range(len(top_rows)):
            if prefixes[other] == prefixes[index] and other != index:
                row.same_prefix_score += scores[other]
                row.same_prefix_user_share += history_table[top_rows[other]].post_share
                row.same_prefix_resource_share += resource_table[top_rows[other]].post_share
