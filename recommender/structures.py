"""Data structures made of flat arrays, and the operations on such arrays.

Flat arrays let processes share one memory-mapped copy of a model. Model files store field names.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

UNKNOWN = -1


def compute_offsets(lengths: Ints | Bools) -> Ints:
    """Return the start of each row with these `lengths`, followed by the end of the last."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


@dataclass(frozen=True, eq=False)
class StringIndex:
    """A two-way mapping between distinct strings and their indices."""

    text: NDArray[np.uint8]
    offsets: Ints
    sorted_hashes: NDArray[np.uint32]
    positions_by_hash: Ints

    @classmethod
    def from_strings(cls, names: Iterable[str]) -> Self:
        encoded = [name.encode(errors="surrogatepass") for name in names]
        hashes = np.fromiter(map(crc32, encoded), np.uint32, len(encoded))
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        text = np.frombuffer(b"".join(encoded), np.uint8)
        arrays = text, compute_offsets(lengths), hashes[order], order
        for array in arrays:
            array.setflags(write=False)  # as in a loaded model, so that both run the same code
        return cls(*arrays)

    def __len__(self) -> int:
        return len(self.sorted_hashes)

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> str:
        text, offsets, _, _ = self._views
        return str(text[offsets[index] : offsets[index + 1]], "utf-8", "surrogatepass")

    def find(self, name: str | None) -> int:
        """Return the index of `name`, or UNKNOWN."""
        if name is None:
            return UNKNOWN
        text, offsets, hashes, indices = self._views
        encoded = name.encode(errors="surrogatepass")
        name_hash = crc32(encoded)
        slot = bisect_left(hashes, name_hash)
        while slot < len(hashes) and hashes[slot] == name_hash:
            index = indices[slot]
            if text[offsets[index] : offsets[index + 1]] == encoded:
                return index
            slot += 1
        return UNKNOWN

    def find_known(self, names: Iterable[str]) -> list[int]:
        """Return the indices of `names`, in order, omitting the unknown ones."""
        return [index for index in map(self.find, names) if index != UNKNOWN]

    @cached_property
    def _views(self) -> tuple[memoryview, ...]:
        # Reading one item from a memoryview is several times faster than from an array.
        arrays = self.text, self.offsets, self.sorted_hashes, self.positions_by_hash
        return tuple(array.data for array in arrays)


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A CSR matrix: one ordered list of (id, value) pairs per row. Row UNKNOWN is empty."""

    offsets: Ints
    ids: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> tuple[Ints, Floats]:
        span = slice(0) if row == UNKNOWN else slice(self.offsets[row], self.offsets[row + 1])
        return self.ids[span], self.values[span]


def find_first_indices(values: Ints) -> Ints:
    """Return the index of the first occurrence of each distinct value, in ascending order."""
    return np.sort(np.unique(values, return_index=True)[1])


def pack_pairs(first: Ints, second: Ints) -> Ints:
    """Pack each pair of ids into one int64, preserving their sort order."""
    return (first.astype(np.int64) << 32) + second


def unpack_pairs(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


def find_distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Return the distinct pairs, sorted."""
    # Sorting is several times faster than the hashing in `np.unique`.
    keys = np.sort(pack_pairs(first, second))
    return unpack_pairs(keys[np.diff(keys, prepend=-1) > 0])


def factorize_ids(ids: Ints) -> tuple[Ints, Ints]:
    """Return the distinct `ids` in input order, and each element's index in them."""
    distinct, first = np.unique(ids, return_index=True)
    order = first.argsort()
    return distinct[order], order.argsort()[distinct.searchsorted(ids)]


def gather_row_indices(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the concatenated element indices of `rows`, and the length of each row."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    indices = (starts + lengths - lengths.cumsum()).repeat(lengths)
    indices += np.arange(len(indices))
    return indices, lengths


def count_pairs(rows: Ints, ids: Ints, row_count: int) -> SparseRows:
    """Count each (row, id) pair. A row lists its ids in order of first occurrence."""
    pairs = pack_pairs(rows, ids)
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    pair_rows = rows[first]
    order = pack_pairs(pair_rows, first).argsort()
    offsets = compute_offsets(np.bincount(pair_rows, minlength=row_count))
    return SparseRows(offsets, ids[first[order]], counts[order].astype(np.float64))


def normalize_weights(weights: Floats | Ints) -> Floats:
    """Scale `weights` to sum to one, unless all are zero."""
    return weights / float(weights.sum() or 1)


def sum_by_index(indices: Ints, weights: Floats, size: int = 0) -> Floats:
    """Return the sum of `weights` at each index, in an array of at least `size` elements."""
    # Given no indices, bincount returns integers.
    return np.bincount(indices, weights, size).astype(np.float64, copy=False)
