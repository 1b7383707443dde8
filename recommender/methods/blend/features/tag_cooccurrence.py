"""Tags that occur in the same posts as the input tags."""

import numpy as np

from recommender import explanations
from recommender.compilation import kernel
from recommender.methods.blend.candidates import FIRST_ROW, QUERY_ROW, CandidateSet, add_candidate
from recommender.methods.blend.cooccurrence import MAX_TAGS_PER_TAG, Cooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureRow,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.inverted_index import QueryTerms
from recommender.structures import UNKNOWN, Floats

FREQUENT_PROBABILITY = 0.1  # From this P(tag | input tag) on, a reason says "often with".


class TagCooccurrence(FeatureGroup):
    option_name = "entered"
    schema = FeatureSchema(
        candidate=(
            "mean_probability",  # P(tag | input tag)
            "max_probability",
            "min_probability",
            "mean_normalized",  # the same, user-normalized
            "max_normalized",
            "idf_weighted_normalized",
            "mean_log_lift",  # of P(tag | input tag) over P(tag)
            "mean_cosine",
            "max_reverse_probability",  # P(input tag | tag)
            "mean_rank",
            "support",  # the share of input tags that list the tag
        ),
        query=("known_tag_count", "min_post_count"),
        auxiliary=("best_input_index", "second_input_index", "second_probability"),
    )

    def applies_to(self, context: QueryContext) -> bool:
        return len(context.query.input_tags) > 0

    def generate_candidates(self, context: QueryContext) -> None:
        counts = context.counts
        _add_cooccurring_tags(
            context.candidates,
            context.get_table(self.schema),
            counts.cooccurrence,
            counts.tag_post_counts,
            counts.tag_normalized_shares,
            context.query.tag_terms,
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        rows = context.get_candidate_rows(self.schema)
        scores: Floats = (
            0.04 * rows["idf_weighted_normalized"]
            + 0.02 * rows["max_normalized"]
            + 0.35 * rows["mean_normalized"] ** 2
        )
        return scores

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        features = context.get_table(self.schema)[row]
        best_tag = input_tags[int(features["best_input_index"])]
        return explain_frequent_pair(features, input_tags) or f"sometimes with {best_tag}"


def explain_frequent_pair(features: FeatureRow, input_tags: tuple[str, ...]) -> str | None:
    """Name up to two input tags that a candidate frequently occurs with, or return None."""
    if features["max_probability"] < FREQUENT_PROBABILITY:
        return None
    tags = [input_tags[int(features["best_input_index"])]]
    if features["second_probability"] >= FREQUENT_PROBABILITY:
        tags.append(input_tags[int(features["second_input_index"])])
    return explanations.format_cooccurrence(tags)


@kernel()
def _add_cooccurring_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    cooccurrence: Cooccurrence,
    tag_post_counts: Floats,
    tag_shares: Floats,
    terms: QueryTerms,
) -> None:
    query = table[QUERY_ROW]
    for post_count in terms.post_counts:
        if post_count:
            query.min_post_count = min(post_count, query.min_post_count or post_count)
            query.known_tag_count += 1
    weight = 1 / query.known_tag_count
    for index, term in enumerate(terms.term_ids):
        if term == UNKNOWN:
            continue
        start = cooccurrence.offsets[term]
        for entry in range(start, cooccurrence.offsets[term + 1]):
            tag, probability = cooccurrence.tags[entry], cooccurrence.probabilities[entry]
            normalized = cooccurrence.normalized_probabilities[entry]
            reverse = min(probability * terms.post_counts[index] / tag_post_counts[tag], 1)
            row = table[add_candidate(candidates, tag)]
            row.mean_probability += weight * probability
            row.min_probability = min(row.min_probability or probability, probability)
            row.mean_normalized += weight * normalized
            row.max_normalized = max(row.max_normalized, normalized)
            row.idf_weighted_normalized += terms.weights[index] * normalized
            row.mean_log_lift += weight * np.log(np.float32(1) + normalized / tag_shares[tag])
            row.mean_cosine += weight * np.sqrt(probability * reverse)
            row.max_reverse_probability = max(row.max_reverse_probability, reverse)
            row.mean_rank += weight * (1 - (entry - start) / MAX_TAGS_PER_TAG)
            row.support += weight
            if probability > row.max_probability:
                row.second_input_index = row.best_input_index
                row.second_probability = row.max_probability
                row.best_input_index, row.max_probability = index, probability
            elif probability > row.second_probability:
                row.second_input_index, row.second_probability = index, probability
    for row in table[FIRST_ROW : candidates.end_row[0]]:
        if row.support < 1 - weight / 2:
            row.min_probability = 0
