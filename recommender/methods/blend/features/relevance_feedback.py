"""Pseudo-relevance feedback: tags that co-occur with the best candidates found so far."""

from recommender.compilation import kernel
from recommender.methods.blend.candidates import CandidateSet, add_candidate
from recommender.methods.blend.cooccurrence import Cooccurrence
from recommender.methods.blend.features.base import (
    FeatureGroup,
    FeatureSchema,
    FeatureTable,
    QueryContext,
)
from recommender.methods.blend.pre_ranker import pre_rank
from recommender.structures import Floats, Ints

FEEDBACK_TAG_COUNT = 6
MAX_TAGS_PER_FEEDBACK_TAG = 40


class RelevanceFeedback(FeatureGroup):
    option_name = "related"
    # P(tag | feedback tag), weighted by the feedback tag's pre-rank score
    schema = FeatureSchema(candidate=("sum_probability", "max_probability"))

    def applies_to(self, context: QueryContext) -> bool:
        # Input tags are better evidence of the same kind, and feedback adds nothing to them.
        return len(context.query.input_tags) == 0

    def generate_candidates(self, context: QueryContext) -> None:
        top = pre_rank(context)
        _add_cooccurring_tags(
            context.candidates,
            context.get_table(self.schema),
            context.counts.cooccurrence,
            context.counts.index.tag_count,
            top.tags[:FEEDBACK_TAG_COUNT],
            top.scores[:FEEDBACK_TAG_COUNT],
        )

    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        scores: Floats = 0.1 * context.get_candidate_rows(self.schema)["sum_probability"]
        return scores

    def has_evidence(self, context: QueryContext) -> bool:
        return False

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        return "goes with other likely tags"


@kernel()
def _add_cooccurring_tags(
    candidates: CandidateSet,
    table: FeatureTable,
    cooccurrence: Cooccurrence,
    known_tag_count: int,
    tags: Ints,
    scores: Floats,
) -> None:
    for index, tag in enumerate(tags):
        if tag >= known_tag_count:
            continue
        start, end = cooccurrence.offsets[tag], cooccurrence.offsets[tag + 1]
        for entry in range(start, min(end, start + MAX_TAGS_PER_FEEDBACK_TAG)):
            row = table[add_candidate(candidates, cooccurrence.tags[entry])]
            probability = scores[index] * cooccurrence.normalized_probabilities[entry]
            row.sum_probability += probability
            row.max_probability = max(row.max_probability, probability)
