"""Gradient-boosted decision trees: trained by XGBoost, then stored and evaluated as arrays."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.compilation import kernel
from recommender.methods.blend.arrays import freeze_arrays, serializable
from recommender.structures import Bools, Floats

if TYPE_CHECKING:
    from xgboost import Booster

MAX_DEPTH = 6
BIN_COUNT = 64
XGBOOST_PARAMETERS = {
    "objective": "binary:logistic",
    "max_bin": BIN_COUNT,
    "learning_rate": 0.22,
    "min_child_weight": 10,
    "reg_lambda": 30,
    "colsample_bynode": 0.5,
    # More threads would use OpenMP, which hangs in a forked process and spins on a busy machine.
    "nthread": 1,
}

Indices = NDArray[np.uint32]  # Unsigned indices spare kernels a check for negative ones.


@serializable
class TreeEnsemble(NamedTuple):
    """The nodes of all trees. A right child follows its sibling; a leaf is its own left child.

    XGBoost sends zero, the missing value, to either side of a split. So each feature has two
    columns: in the even one, zero is below every threshold, and in the odd one, above.
    """

    roots: Indices
    columns: Indices
    thresholds: Floats
    left_children: Indices
    values: Floats

    @classmethod
    def from_boosters(cls, boosters: Sequence[Booster]) -> TreeEnsemble:
        """Return the mean of `boosters`, read from XGBoost's documented JSON format."""
        models = (json.loads(booster.save_raw("json"))["learner"] for booster in boosters)
        trees = [tree for model in models for tree in model["gradient_booster"]["model"]["trees"]]

        def concatenate_field(field: str, dtype: type) -> NDArray[Any]:
            return np.array([value for tree in trees for value in tree[field]], dtype)

        sizes = np.array([len(tree["left_children"]) for tree in trees], np.int64)
        roots = sizes.cumsum() - sizes
        children = concatenate_field("left_children", np.int64)
        values = concatenate_field("split_conditions", np.float32)
        features = concatenate_field("split_indices", np.uint32)
        is_leaf = children < 0
        children = np.where(is_leaf, np.arange(len(children)), children + roots.repeat(sizes))
        ensemble = cls(
            roots=roots.astype(np.uint32),
            columns=2 * features + ~concatenate_field("default_left", np.bool_),
            thresholds=np.where(is_leaf, np.float32("nan"), values),
            left_children=children.astype(np.uint32),
            values=values / max(len(boosters), 1),
        )
        return freeze_arrays(ensemble)

    def predict(self, features: Floats) -> Floats:
        """Return the correction to the base log odds of each row."""
        return _sum_leaves(self, features)


def train_booster(
    features: Floats,
    labels: Bools,
    weights: Floats,
    base_log_odds: Floats,
    *,
    tree_count: int,
    max_depth: int,
    seed: int,
) -> Booster:
    import xgboost  # It is slow to import, and serving does not need it.

    data = xgboost.QuantileDMatrix(
        features,
        labels,
        weight=weights,
        base_margin=base_log_odds,
        missing=0,  # Half of all values are zero, and XGBoost skips missing values.
        max_bin=BIN_COUNT,
        nthread=1,
    )
    return xgboost.train(
        XGBOOST_PARAMETERS | {"max_depth": max_depth, "seed": seed}, data, tree_count
    )


@kernel()
def _sum_leaves(trees: TreeEnsemble, features: Floats) -> Floats:
    row_count, feature_count = features.shape
    columns = np.empty((row_count, 2 * feature_count), np.float32)
    for row in range(row_count):
        for feature in range(feature_count):
            value = features[row, feature]
            columns[row, 2 * feature] = value if value else -np.inf
            columns[row, 2 * feature + 1] = value if value else np.inf
    totals, nodes = np.zeros(row_count, np.float32), np.empty(row_count, np.uint32)
    for root in trees.roots:
        for row in range(row_count):
            nodes[row] = root
        # All rows descend one level at a time, so that their memory reads are independent.
        for _ in range(MAX_DEPTH):
            for row in range(row_count):
                node = nodes[row]
                goes_right = columns[row, trees.columns[node]] >= trees.thresholds[node]
                nodes[row] = trees.left_children[node] + goes_right
        for row in range(row_count):
            totals[row] += trees.values[nodes[row]]
    return totals
