"""Training of the ranker and the cutoff."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import numpy as np

from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cutoff import Cutoff, RelevantCountModel
from recommender.methods.blend.examples import Example, build_examples, plan_folds
from recommender.methods.blend.gbdt import MAX_DEPTH
from recommender.methods.blend.ranker import Ranker

MIN_POST_COUNT = 30
DEFAULT_QUERY_RANGE = 16_000, 40_000
QUERIES_PER_TREE = 30
MAX_CUTOFF_QUERIES = 4000
THREAD_COUNT = 2


def train(
    corpus: Corpus, *, query_count: int | None, max_trees: int, without: Collection[str], seed: int
) -> tuple[Ranker, Cutoff]:
    """Few posts give few trees and steps, or none, so the pre-ranker dominates on a new site."""
    if len(corpus) < MIN_POST_COUNT:
        return Ranker.create_untrained(), Cutoff()
    query_count = query_count or int(np.clip(len(corpus) // 2, *DEFAULT_QUERY_RANGE))
    folds = plan_folds(corpus, query_count, np.random.default_rng(seed))
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        by_fold = pool.map(partial(build_examples, corpus, without=without), folds)
        return fit_ranker(chain.from_iterable(by_fold), max_trees, seed)


def fit_ranker(
    all_examples: Iterable[Example], max_trees: int, seed: int, max_depth: int = MAX_DEPTH
) -> tuple[Ranker, Cutoff]:
    examples = [example for example in all_examples if len(example.labels)]
    tree_count = min(max_trees, len(examples) // QUERIES_PER_TREE)
    if not tree_count:
        return Ranker.create_untrained(), Cutoff()
    ranker = Ranker.fit(examples, tree_count=tree_count, max_depth=max_depth, seed=seed)
    sample = examples[:: 1 + len(examples) // MAX_CUTOFF_QUERIES]
    return ranker, Cutoff(
        without_input=_fit_relevant_count(ranker, [e for e in sample if not e.input_count]),
        with_input=_fit_relevant_count(ranker, [e for e in sample if e.input_count]),
    )


def _fit_relevant_count(ranker: Ranker, examples: Sequence[Example]) -> RelevantCountModel:
    sums = [ranker.predict_probabilities(e.features) @ e.weights for e in examples]
    return RelevantCountModel.fit(np.array(sums), np.array([e.relevant_count for e in examples]))
