"""Power iteration on an undirected graph with integer edge weights, for FolkRank.

A CSR product waits for each addition before the next, and streams 12 bytes per edge. The sliced
ELLPACK layout here sums four rows of similar length at a time, from half as many bytes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.compilation import kernel
from recommender.structures import Floats, Ints, SparseRows, compute_offsets

SLICE_HEIGHT = 4

Indices = NDArray[np.unsignedinteger[Any]]  # Kernels need not check these for negative values.


class SlicedGraph(NamedTuple):
    """An adjacency matrix, with the output nodes first and each part sorted by row length.

    Row r is column r % 4 of `neighbours` and `edge_weights`, between the `offsets` of slice r // 4.
    It is padded with edges of weight zero.
    """

    rows: Ints  # for each node
    output_count: int
    output_slice_count: int
    offsets: Indices
    neighbours: Indices
    edge_weights: NDArray[np.float32]
    scales: Floats  # for each row: the damping, divided by the node's degree

    @classmethod
    def from_adjacency(
        cls, adjacency: SparseRows, scales: Floats, output_count: int
    ) -> SlicedGraph:
        """`propagate` returns the weights of the first `output_count` nodes."""
        lengths = np.diff(adjacency.offsets)
        node_count = len(lengths)
        order = np.lexsort((-lengths, np.arange(node_count) >= output_count))
        rows = order.argsort()
        slice_count = -(-node_count // SLICE_HEIGHT)
        slice_lengths = np.zeros(slice_count, np.int64)
        np.maximum.at(slice_lengths, rows // SLICE_HEIGHT, lengths)
        offsets = compute_offsets(slice_lengths)

        slices, columns = np.divmod(rows.repeat(lengths), SLICE_HEIGHT)
        positions = np.arange(len(slices)) - adjacency.offsets[:-1].repeat(lengths)
        entries, shape = (offsets[slices] + positions, columns), (offsets[-1], SLICE_HEIGHT)
        neighbours = np.zeros(shape, np.uint16 if node_count <= 2**16 else np.uint32)
        edge_weights = np.zeros(shape, np.float32)
        neighbours[entries], edge_weights[entries] = rows[adjacency.ids], adjacency.values
        return cls(
            rows=rows,
            output_count=output_count,
            output_slice_count=-(-output_count // SLICE_HEIGHT),
            offsets=offsets.astype(np.uint64),
            neighbours=neighbours,
            edge_weights=edge_weights,
            scales=np.pad(scales[order], (0, -node_count % SLICE_HEIGHT)),
        )

    def propagate(self, preference: Floats, step_count: int) -> Floats:
        """From w = `preference`, repeat w = adjacency · (scales * w) + `preference`."""
        permuted = np.zeros(len(self.scales))
        permuted[self.rows] = preference
        # A query's preference is sparse, and only the output nodes matter after the last step.
        weights = _push_weights(self, permuted)
        for step in range(2, step_count + 1):
            slice_count = len(self.offsets) - 1 if step < step_count else self.output_slice_count
            weights = _pull_weights(self, weights * self.scales, permuted, slice_count)
        return weights[self.rows[: self.output_count]]


@kernel()
def _push_weights(graph: SlicedGraph, preference: Floats) -> Floats:
    """Take the first step, along the edges of the nodes whose preference is not zero."""
    weights = np.zeros(len(preference), np.float64)
    for row in range(len(preference)):
        outflow = preference[row] * graph.scales[row]
        if outflow != 0:
            index, column = row // SLICE_HEIGHT, row % SLICE_HEIGHT
            for entry in range(graph.offsets[index], graph.offsets[index + 1]):
                neighbour = graph.neighbours[entry, column]
                weights[neighbour] += graph.edge_weights[entry, column] * outflow
    for row in range(len(preference)):
        weights[row] += preference[row]
    return weights


@kernel()
def _pull_weights(
    graph: SlicedGraph, outflows: Floats, preference: Floats, slice_count: int
) -> Floats:
    """Take one step, for the rows of the first `slice_count` slices."""
    neighbours, edge_weights = graph.neighbours, graph.edge_weights
    weights = np.empty(SLICE_HEIGHT * slice_count, np.float64)
    for index in range(slice_count):
        sum_0 = sum_1 = sum_2 = sum_3 = 0.0
        for entry in range(graph.offsets[index], graph.offsets[index + 1]):
            sum_0 += edge_weights[entry, 0] * outflows[neighbours[entry, 0]]
            sum_1 += edge_weights[entry, 1] * outflows[neighbours[entry, 1]]
            sum_2 += edge_weights[entry, 2] * outflows[neighbours[entry, 2]]
            sum_3 += edge_weights[entry, 3] * outflows[neighbours[entry, 3]]
        row = SLICE_HEIGHT * index
        weights[row] = sum_0 + preference[row]
        weights[row + 1] = sum_1 + preference[row + 1]
        weights[row + 2] = sum_2 + preference[row + 2]
        weights[row + 3] = sum_3 + preference[row + 3]
    return weights
