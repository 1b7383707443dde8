"""Array types and helpers that blend's kernels share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.structures import Floats, Ints, compute_offsets, pack_pairs, unpack_pairs

EMPTY_SLOT = -1


def serializable[T](named_tuple: type[T]) -> type[T]:
    """Make a named tuple, which numba accepts, also a dataclass, which model files can store."""
    return dataclass(init=False, repr=False, eq=False)(named_tuple)


def freeze_arrays[T](value: T) -> T:
    """Make the arrays in `value` read-only, like those of a loaded model.

    Numba compiles a kernel again for each combination of writable and read-only arguments.
    """
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif isinstance(value, tuple):
        for item in value:
            freeze_arrays(item)
    return value


@serializable
class RaggedArray(NamedTuple):
    """Rows of different lengths. Row i is `items[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    items: Ints

    @classmethod
    def from_groups(cls, keys: Ints, items: Ints, row_count: int) -> RaggedArray:
        """Group `items` by `keys`, keeping their order."""
        # One sort of packed pairs is several times faster than a stable argsort.
        _, order = unpack_pairs(np.sort(pack_pairs(keys, np.arange(len(keys)))))
        offsets = compute_offsets(np.bincount(keys, minlength=row_count))
        return freeze_arrays(cls(offsets, items[order].astype(np.int32)))

    @property
    def row_lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def row_indices(self) -> Ints:
        """The row of each item."""
        return np.arange(len(self.offsets) - 1, dtype=np.int32).repeat(self.row_lengths)

    def get_row(self, row: int) -> Ints:
        return self.items[self.offsets[row] : self.offsets[row + 1]]


@kernel_helper
def get_row_tail(array: RaggedArray, row: int, max_length: int) -> Ints:
    """Return the last `max_length` items of `row`. Row UNKNOWN is empty."""
    end = array.offsets[row + 1]
    return array.items[max(array.offsets[max(row, 0)], end - max_length) : end]


@kernel_helper
def find_slot(slots: Ints, key: int) -> int:
    """Return the slot that holds `key`, or else the empty slot for it, by linear probing.

    The length of `slots` must be a power of two, and the table must never be full.
    """
    mask = len(slots) - 1
    slot = (key * 2654435761 >> 15) & mask
    while slots[slot] != key and slots[slot] != EMPTY_SLOT:
        slot = (slot + 1) & mask
    return slot


@kernel()
def find_top_indices(scores: Floats, count: int) -> Ints:
    """Return the indices of the `count` highest scores, highest first. Ties keep their order."""
    order = np.empty(min(count, len(scores)), np.int32)
    size = 0
    for index in range(len(scores)):
        score = scores[index]
        if size < len(order):
            size += 1
        elif not size or score <= scores[order[size - 1]]:
            continue
        position = size - 1
        while position and scores[order[position - 1]] < score:
            order[position] = order[position - 1]
            position -= 1
        order[position] = index
    return order
