"""Tags of the posts whose titles share a term with the query's title."""

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.candidates import QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.cooccurrence import Cooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.inverted_index import QueryTerms
from recommender.structures import UNKNOWN, Floats


class TitleCooccurrence(FeatureGroup):
    option_name = "title"
    schema = FeatureSchema(
        candidate=(
            "max_probability",  # P(tag | term)
            "max_normalized",  # the same, user-normalized
            "sum_normalized",
            "idf_weighted_normalized",
            "idf_weighted_log_lift",
            "max_reverse_probability",  # P(term | tag)
        ),
        query=("term_count", "known_term_share"),
    )

    def applies_to(self, context: QueryContext) -> bool:
        return len(context.query.title_terms.keys) > 0

    def generate_candidates(self, context: QueryContext) -> None:
        counts = context.counts
        _add_cooccurring_tags(
            context.candidates,
            context.get_table(self.schema),
            counts.cooccurrence,
            counts.tag_post_counts,
            counts.tag_normalized_shares,
            context.query.title_terms,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = 0.07 * rows["max_normalized"] ** 2 + 0.1 * rows["idf_weighted_normalized"]
        return context.input_discount * scores

    def has_evidence(self, context: QueryContext) -> bool:
        return context.has_known_title_word

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return "used with words in the title"


@kernel()
def _add_cooccurring_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    cooccurrence: Cooccurrence,
    tag_post_counts: Floats,
    tag_shares: Floats,
    terms: QueryTerms,
) -> None:
    table[QUERY_ROW].term_count = len(terms.term_ids)
    for index, term in enumerate(terms.term_ids):
        if term == UNKNOWN:
            continue
        weight, post_count = terms.weights[index], terms.post_counts[index]
        table[QUERY_ROW].known_term_share += weight
        for entry in range(cooccurrence.offsets[term], cooccurrence.offsets[term + 1]):
            tag, normalized = cooccurrence.tags[entry], cooccurrence.normalized_probabilities[entry]
            joint_count = cooccurrence.probabilities[entry] * post_count
            row = table[add_candidate(candidates, tag)]
            row.max_probability = max(row.max_probability, joint_count / (post_count + 1))
            row.max_normalized = max(row.max_normalized, normalized)
            row.sum_normalized += normalized
            row.idf_weighted_normalized += weight * normalized
            lift = normalized / tag_shares[tag]
            row.idf_weighted_log_lift += weight * np.log(np.float32(1) + lift)
            reverse = joint_count / (tag_post_counts[tag] + 1)
            row.max_reverse_probability = max(row.max_reverse_probability, reverse)
