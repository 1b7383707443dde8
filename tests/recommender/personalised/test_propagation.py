import numpy as np
import pytest
from scipy.sparse import csr_array

from recommender.methods.personalised.propagation import SlicedGraph
from recommender.structures import SparseRows


@pytest.mark.parametrize(
    ("node_count", "output_count"), [(1, 1), (7, 0), (8, 4), (50, 13), (2**16, 5), (2**16 + 1, 5)]
)
def test_propagation_matches_sparse_matrix_products(node_count, output_count):
    rng = np.random.default_rng(0)
    coordinates = tuple(rng.integers(node_count, size=(2, 3 * node_count)))
    directed = csr_array((np.ones(3 * node_count), coordinates), shape=(node_count, node_count))
    adjacency = directed + directed.T
    scales, preference = rng.random((2, node_count))
    preference[rng.random(node_count) < 0.5] = 0

    expected = preference
    for _ in range(4):
        expected = adjacency @ (scales * expected) + preference
    rows = SparseRows(adjacency.indptr, adjacency.indices, adjacency.data)
    actual = SlicedGraph.from_adjacency(rows, scales, output_count).propagate(preference, 4)
    assert actual == pytest.approx(expected[:output_count], rel=1e-12)
