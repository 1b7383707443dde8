"""The candidates' scores for one query, and the threshold of each selection rule."""

from typing import cast

from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.protocols.hide_tags import SELECTION_RULES
from recommender.evaluation.results import ScoredQuery, Threshold
from recommender.evaluation.settings import Settings, UnsuitableDataError
from recommender.methods import fit
from recommender.methods.cooccurrence import ThresholdModel
from recommender.normalization import make_tag_keys


def score_query(filtered: FilteredPosts, settings: Settings) -> list[ScoredQuery]:
    """Fit on all the posts, since nothing is tested."""
    min_uses = settings.get_min_uses("hide-tags")
    posts, input_tags = filtered.drop_rare_tags(min_uses).posts, make_tag_keys(settings.query)
    queries = []
    for aggregation in "rank", "sim":
        names = [f"{aggregation}-{rule}" for rule in SELECTION_RULES]
        models = [cast(ThresholdModel, fit(name, posts, min_uses=1)) for name in names]
        first = models[0]
        ids, scores = first.aggregate(first.find_candidates(input_tags), input_tags)
        if not len(ids):
            raise UnsuitableDataError(
                f"--query {list(input_tags)} has no candidates. It needs a tag that occurs with "
                f"others, on at least {min_uses} resources (--min-uses)."
            )
        thresholds = []
        for name, model in zip(names, models, strict=True):
            chosen_count = model.select(scores)
            # If all scores are chosen they may be equal, and the rules are then undefined.
            threshold = (
                model.compute_threshold(scores) if chosen_count < len(scores) else float(scores[-1])
            )
            thresholds.append(Threshold(name, threshold, chosen_count))
        tags = [first.tags[tag] for tag in ids.tolist()]
        queries.append(ScoredQuery(aggregation, tags, scores.tolist(), thresholds))
    return queries
