"""Tags that occur in the description, and how often such an occurrence became the tag."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recommender import explanations
from recommender.compilation import kernel
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.description_corpus import sample_descriptions
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
    TopCandidates,
)
from recommender.methods.blend.lexical_matching import (
    EXACT,
    MATCH_TYPE,
    START,
    STEM,
    STRING,
    TAG,
    find_matches,
)
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.tagger_influence import limit_postings
from recommender.methods.blend.tokenization import hash_strings
from recommender.structures import Bools, Floats, Ints, pack_pairs

MAX_MATCH_ROWS = 600  # Matches leave the rest of the candidate set to other groups.
HALF_WEIGHT_POSITION = 150  # A match after this many letters becomes a tag half as often.
PRIOR_WEIGHT = 2
MAX_NEW_TAGS, NEW_TAG_SCORE = 500, 0.15  # for tags outside the vocabulary
# The conversion rates of a tag without statistics, by match type, in a collection without any.
DEFAULT_RATES = 0.0, 0.0, 0.02, 0.02, 0.08, 0.3


class CorpusMatches(NamedTuple):
    """The best match of each tag in each description, grouped by match type and tag."""

    posts: RaggedArray
    position_weights: Floats
    is_converted: Bools
    is_in_title: Bools


@dataclass(frozen=True, eq=False)
class DescriptionMatches(FeatureGroup):
    option_name = "description"
    schema = FeatureSchema(
        candidate=(
            "match_type",
            "chunk_count",  # the chunks with a match
            "position",  # of the best match, in letters
            "conversion_rate",  # how often such a match became the tag
            "untitled_conversion_rate",  # the same where the title lacked the tag
            "trial_count",
            "score",  # the conversion rate at this position
            "score_share",  # of all matches
            "mention_rate",  # the share of the tag's posts whose description contains it
            "cooccurrence",  # P(tag | another match), weighted by that match's score
            "cooccurrence_lift",
        ),
        query=("letter_count", "score_sum"),
    )

    # Each of these is by match type and tag.
    conversion_rates: Floats
    untitled_conversion_rates: Floats
    trial_counts: Floats
    mention_rates: Floats  # by tag

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        matches = corpus.compute_once(_match_descriptions)
        weights, _ = limit_postings(matches.posts, corpus.taggers, mask)
        cells, shape = matches.posts.row_indices, (EXACT + 1, corpus.tag_count)

        def sum_by_cell(values: Floats) -> Floats:
            return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

        def estimate_rates(match_weights: Floats) -> tuple[Floats, Floats, Floats]:
            hits = sum_by_cell(match_weights * matches.is_converted)
            trials = sum_by_cell(match_weights * matches.position_weights)
            # The prior is the mean over tags, since function words have most of the matches.
            shares = 1 / (trials + PRIOR_WEIGHT)
            priors = ((hits * shares).sum(1) + DEFAULT_RATES) / ((trials * shares).sum(1) + 1)
            return (hits + PRIOR_WEIGHT * priors[:, None]) * shares, hits, trials

        rates, hits, trials = estimate_rates(weights)
        untitled_rates, _, _ = estimate_rates(weights * ~matches.is_in_title)
        mention_rates = (hits[EXACT] + 0.5) / (counts.tag_post_counts[:-1] + 1)
        arrays = (a.astype(np.float32) for a in (rates, untitled_rates, trials, mention_rates))
        return cls(*map(freeze_arrays, arrays))

    def applies_to(self, context: QueryContext) -> bool:
        return context.query.document is not None

    def generate_candidates(self, context: QueryContext) -> None:
        query, counts, table = context.query, context.counts, context.get_table(self.schema)
        assert query.document is not None
        _add_matches(
            context.candidates,
            table,
            find_matches(context.vocabulary.matcher, query.document.text),
            query.document.text.offsets,
            counts.tag_post_counts,
            self.conversion_rates,
            self.untitled_conversion_rates,
            self.trial_counts,
        )
        _match_new_tags(
            context.candidates,
            table,
            hash_strings(query.new_tag_text),
            query.document.terms,
            len(context.vocabulary.tags),
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        scores: Floats = context.get_candidate_rows(self.schema)["score"]
        return context.input_discount * 0.6 * scores

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:
        cooccurrence = context.counts.cooccurrence
        _compute_context_features(
            context.candidates,
            context.get_table(self.schema),
            top.rows,
            cooccurrence.offsets,
            cooccurrence.tags,
            cooccurrence.normalized_probabilities,
            context.counts.tag_normalized_shares,
            self.mention_rates,
        )

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        if context.get_table(self.schema)["match_type"][row] == EXACT:
            return explanations.IN_DESCRIPTION
        return explanations.LIKE_DESCRIPTION_WORD


def _match_descriptions(corpus: Corpus) -> CorpusMatches:
    sample = sample_descriptions(corpus)
    matches = find_matches(corpus.vocabulary.matcher, sample.text)
    strings, types = matches[:, STRING], matches[:, MATCH_TYPE]
    pairs = pack_pairs(sample.string_posts[strings], matches[:, TAG])
    is_title = sample.title_strings[strings] == strings
    rows = np.flatnonzero(~is_title & (types >= STEM))
    rows = rows[np.argsort(-types[rows], kind="stable")]
    rows = rows[np.unique(pairs[rows], return_index=True)[1]]
    cells = types[rows].astype(np.int64) * corpus.tag_count + matches[rows, TAG]
    offsets, rows = RaggedArray.from_groups(cells, rows, 0)
    starts = sample.text.offsets[strings[rows]] + matches[rows, START]
    positions = starts - sample.text.offsets[sample.title_strings[strings[rows]] + 1]
    assignments = pack_pairs(corpus.posts.tags.row_indices, corpus.posts.tags.items)
    post_ids = sample.string_posts[strings[rows]].astype(np.int32)
    return CorpusMatches(
        posts=freeze_arrays(RaggedArray(offsets, post_ids)),
        position_weights=HALF_WEIGHT_POSITION / (HALF_WEIGHT_POSITION + positions),
        is_converted=np.isin(pairs[rows], assignments),
        is_in_title=np.isin(pairs[rows], pairs[is_title & (types == EXACT)]),
    )


@kernel()
def _add_matches(
    candidates: CandidateSet,
    table: FeatureTable,
    matches: Ints,
    offsets: Ints,
    tag_post_counts: Floats,
    rates: Floats,
    untitled_rates: Floats,
    trial_counts: Floats,
) -> None:
    table[QUERY_ROW].letter_count = offsets[-1] - offsets[1]
    for index in range(len(matches)):
        string, tag = matches[index, STRING], matches[index, TAG]
        match_type = matches[index, MATCH_TYPE]
        if string == 0 or match_type < STEM:
            continue
        # A tag of held-out posts alone must get what a tag outside the vocabulary would.
        is_counted = tag_post_counts[tag] > 0
        if not candidates.row_by_tag[tag] and (
            not is_counted or candidates.end_row[0] >= MAX_MATCH_ROWS
        ):
            continue
        if not is_counted and match_type != EXACT:
            continue
        row = table[add_candidate(candidates, tag)]
        row.chunk_count += 1
        if is_counted and match_type > row.match_type:
            position = offsets[string] + matches[index, START] - offsets[1]
            row.position, row.trial_count = 1 + position, trial_counts[match_type, tag]
            row.conversion_rate = rates[match_type, tag]
            row.untitled_conversion_rate = untitled_rates[match_type, tag]
            row.score = row.conversion_rate / (1 + position / HALF_WEIGHT_POSITION)
        if not is_counted:
            row.score = NEW_TAG_SCORE
        row.match_type = max(row.match_type, match_type)


@kernel()
def _match_new_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    tag_terms: Ints,
    terms: RaggedArray,
    first_new_tag: int,
) -> None:
    """Find the title's and the history's tags outside the vocabulary among the chunks' `terms`."""
    for index in range(min(len(tag_terms), MAX_NEW_TAGS)):
        index = len(tag_terms) - 1 - index  # The title's words are last.
        count = 0
        for term in terms.items[terms.offsets[1] :]:
            count += term == tag_terms[index]
        if count:
            row = table[add_candidate(candidates, first_new_tag + index)]
            row.match_type, row.chunk_count, row.score = EXACT, count, NEW_TAG_SCORE


@kernel()
def _compute_context_features(
    candidates: CandidateSet,
    table: FeatureTable,
    top_rows: Ints,
    offsets: Ints,
    tags: Ints,
    probabilities: Floats,
    tag_shares: Floats,
    mention_rates: Floats,
) -> None:
    """Relate the top candidates to the other matches, by the co-occurrence of tags."""
    query = table[QUERY_ROW]
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        query.score_sum += row.score
    for index in top_rows:
        row, tag = table[index], candidates.tag_by_row[index]
        row.score_share = row.score / (query.score_sum + 0.1)
        if tag >= len(mention_rates) or not tag_shares[tag]:
            continue
        row.mention_rate = mention_rates[tag]
        for entry in range(offsets[tag], offsets[tag + 1] if row.score else 0):
            other = candidates.row_by_tag[tags[entry]]
            if other >= FIRST_ROW:
                lift = np.log(np.float32(1) + probabilities[entry] / tag_shares[tags[entry]])
                table[other].cooccurrence += row.score * probabilities[entry]
                table[other].cooccurrence_lift += row.score * lift
