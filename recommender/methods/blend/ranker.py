"""Ranking: the probability that the user keeps each top candidate."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.methods.blend.examples import Example
from recommender.methods.blend.gbdt import TreeEnsemble, train_booster
from recommender.methods.blend.mlp import MLP
from recommender.methods.blend.pre_ranker import get_log_odds
from recommender.structures import Bools, Floats

# The mean of two boosters, each trained on half the examples, is as accurate as one trained on
# all, and takes half as long on two cores.
BOOSTER_COUNT = 2


@dataclass(frozen=True, eq=False)
class Ranker:
    """Corrects the pre-ranker's log odds by the mean of the trees' and the MLP's outputs."""

    trees: TreeEnsemble
    mlp: MLP | None

    @classmethod
    def create_untrained(cls) -> Self:
        """Return a ranker that predicts the pre-rank scores."""
        return cls(TreeEnsemble.from_boosters([]), None)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], *, tree_count: int, max_depth: int, seed: int
    ) -> Self:
        from threadpoolctl import threadpool_limits

        # The MLP's matrices are too small to gain from BLAS threads.
        with ThreadPoolExecutor(BOOSTER_COUNT + 1) as pool, threadpool_limits(1, "blas"):
            mlp = pool.submit(MLP.fit, *_stack_examples(examples), seed=seed)
            shards = (examples[start::BOOSTER_COUNT] for start in range(BOOSTER_COUNT))
            boosters = [
                pool.submit(
                    train_booster,
                    *_stack_examples(shard),
                    tree_count=tree_count,
                    max_depth=max_depth,
                    seed=seed,
                )
                for shard in shards
            ]
            trees = TreeEnsemble.from_boosters([booster.result() for booster in boosters])
            return cls(trees, mlp.result())

    def predict_probabilities(self, features: Floats) -> Floats:
        correction = self.trees.predict(features)
        if self.mlp is not None:
            correction = (correction + self.mlp.predict(features)) / 2
        log_odds = get_log_odds(features) + correction
        probabilities: Floats = 1 / (1 + np.exp(-log_odds, dtype=np.float64))
        return probabilities


def _stack_examples(examples: Sequence[Example]) -> tuple[Floats, Bools, Floats, Floats]:
    """Return the features, labels, weights and base log odds of all candidates."""
    features = np.concatenate([example.features for example in examples])
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights for example in examples])
    return features, labels, weights, get_log_odds(features)
