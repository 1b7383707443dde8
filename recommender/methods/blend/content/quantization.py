"""A matrix of 8-bit rows, which takes a quarter of the memory and bandwidth of float32."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import freeze_arrays
from recommender.structures import Floats, Ints

MAX_VALUE = 127
MAX_VECTOR_VALUE = 2047  # A dot product of up to 8,192 columns then fits in 32 bits.


@dataclass(frozen=True, eq=False)
class QuantizedMatrix:
    values: NDArray[np.int8]
    scales: Floats  # by row

    @classmethod
    def from_rows(cls, rows: Floats) -> Self:
        scales = np.abs(rows).max(axis=1, initial=1e-12) / MAX_VALUE
        values = np.rint(rows / scales[:, None]).astype(np.int8, order="C")
        return cls(*freeze_arrays((values, scales.astype(np.float32))))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        values = np.concatenate([part.values for part in parts])
        return cls(*freeze_arrays((values, np.concatenate([part.scales for part in parts]))))

    def __len__(self) -> int:
        return len(self.scales)

    def dequantize(self, rows: Ints | slice) -> Floats:
        return self.values[rows] * self.scales[rows, None]

    def multiply(self, vector: Floats, rows: Ints | None = None) -> Floats:
        """Return the dot product of `vector` with each of `rows`, or with every row."""
        if vector.shape != self.values.shape[1:]:
            raise ValueError(f"Expected the shape {self.values.shape[1:]}, not {vector.shape}.")
        rows = np.arange(len(self), dtype=np.int32) if rows is None else rows.astype(np.int32)
        return _multiply_rows(self.values, self.scales, rows, vector.astype(np.float32))

    def multiply_pairs(self, rows: Ints, other_rows: Ints) -> Floats:
        """Return the dot product of each pair of rows. A row outside the matrix is zero."""
        return _multiply_pairs(self.values, self.scales, rows, other_rows)


@kernel_helper
def _dot_integers(first: Ints, second: Ints) -> np.int32:
    total = np.int32(0)
    for column in range(len(first)):
        # The casts keep the arithmetic in 32 bits, for which processors have vector instructions.
        total = np.int32(total + np.int32(first[column]) * np.int32(second[column]))
    return total


@kernel()
def _multiply_pairs(values: NDArray[np.int8], scales: Floats, rows: Ints, others: Ints) -> Floats:
    products = np.zeros((len(rows), len(others)), np.float32)
    for i, row in enumerate(rows):
        for j, other in enumerate(others):
            if min(row, other) >= 0 and max(row, other) < len(values):
                total = _dot_integers(values[row], values[other])
                products[i, j] = total * scales[row] * scales[other]
    return products


@kernel()
def _multiply_rows(values: NDArray[np.int8], scales: Floats, rows: Ints, vector: Floats) -> Floats:
    vector_scale = 1e-12
    for value in vector:
        vector_scale = max(vector_scale, abs(value) / MAX_VECTOR_VALUE)
    integers = np.empty(len(vector), np.int16)
    for column in range(len(vector)):
        integers[column] = np.rint(vector[column] / vector_scale)
    products = np.empty(len(rows), np.float32)
    for index, row in enumerate(rows):
        products[index] = _dot_integers(values[row], integers) * scales[row] * vector_scale
    return products
