"""The embedded posts of one encoder, in an inverted file index for nearest-neighbour search.

The landmarks are a random sample of the posts, and each post is listed under its nearest one. A
query is compared with every landmark, and then with the posts of the nearest landmarks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recommender.embedding import Vectors
from recommender.encoders.base import normalize_rows
from recommender.methods.blend.arrays import RaggedArray, find_top_indices
from recommender.methods.blend.content.quantization import QuantizedMatrix
from recommender.structures import Bools, Floats, Ints

MAX_LANDMARKS = 1024
MAX_PROBED_LANDMARKS = 64
MAX_SCANNED_ROWS = 600
CHUNK_ROWS = 4096
# The mean shrinks towards zero, so that centring does not erase what a few posts have in common.
MEAN_PSEUDO_COUNT = 10


class Neighbours(NamedTuple):
    rows: Ints  # nearest first
    similarities: Floats


@dataclass(frozen=True, eq=False)
class EmbeddingIndex:
    """A similarity is the cosine of two vectors after subtracting `mean`."""

    post_ids: Ints  # by row, ascending
    vectors: QuantizedMatrix  # not centred
    mean: Floats
    centred_norms: Floats
    landmarks: Ints  # rows
    rows_by_landmark: RaggedArray

    @classmethod
    def build(cls, post_ids: Ints, vectors: Sequence[Vectors], dimension: int, seed: int) -> Self:
        row_count = len(vectors)
        chunks = [slice(start, start + CHUNK_ROWS) for start in range(0, row_count, CHUNK_ROWS)]
        total = sum((np.sum(vectors[chunk], axis=0) for chunk in chunks), np.zeros(dimension))
        mean = (total / (row_count + MEAN_PSEUDO_COUNT)).astype(np.float32)
        landmarks = np.sort(np.random.default_rng(seed).permutation(row_count)[:MAX_LANDMARKS])
        landmark_vectors = np.reshape([vectors[row] for row in landmarks], (-1, dimension))
        directions = normalize_rows(landmark_vectors - mean)
        norms, nearest = np.empty(row_count, np.float32), np.empty(row_count, np.int32)
        parts = [QuantizedMatrix.from_rows(np.empty((0, dimension), np.float32))]
        for chunk in chunks:
            block = np.array(vectors[chunk], np.float32)
            parts.append(QuantizedMatrix.from_rows(block))
            block -= mean
            norms[chunk] = np.linalg.norm(block, axis=1)
            nearest[chunk] = (block @ directions.T).argmax(axis=1)
        lists = RaggedArray.from_groups(nearest, np.arange(row_count), len(landmarks))
        return cls(post_ids, QuantizedMatrix.concatenate(parts), mean, norms, landmarks, lists)

    def __len__(self) -> int:
        return len(self.post_ids)

    def mask_posts(self, post_count: int) -> Bools:
        """Return whether each of `post_count` posts is in the index."""
        mask = np.zeros(post_count, np.bool_)
        mask[self.post_ids] = True
        return mask

    def compare_posts(self, vector: Vectors, post_ids: Ints) -> tuple[Ints, Floats]:
        """Return those of `post_ids` that are in the index, and their uncentred cosines."""
        post_ids = post_ids.astype(np.int32)
        rows = self.post_ids.searchsorted(post_ids)
        is_indexed = self.post_ids.searchsorted(post_ids, "right") > rows
        return post_ids[is_indexed], self.vectors.multiply(vector, rows[is_indexed])

    def compute_similarities(self, vector: Vectors, rows: Ints) -> Floats:
        centred = vector - self.mean
        direction = centred / np.sqrt(centred @ centred)
        products = self.vectors.multiply(direction, rows) - self.mean @ direction
        similarities: Floats = products / self.centred_norms[rows]
        return similarities

    def list_nearby_rows(self, landmark_similarities: Floats) -> Ints:
        """Return at most `MAX_SCANNED_ROWS` rows, from the lists of the nearest landmarks."""
        offsets, rows = self.rows_by_landmark
        nearest = find_top_indices(landmark_similarities, MAX_PROBED_LANDMARKS)
        starts = offsets[nearest]
        ends = np.minimum((offsets[nearest + 1] - starts).cumsum(), MAX_SCANNED_ROWS)
        lengths = ends.copy()
        lengths[1:] -= ends[:-1]
        return rows[(starts + lengths - ends).repeat(lengths) + np.arange(lengths.sum())]

    def select_nearest(self, vector: Vectors, rows: Ints, count: int) -> Neighbours:
        similarities = self.compute_similarities(vector, rows)
        order = find_top_indices(similarities, count)
        return Neighbours(rows[order], similarities[order])

    def find_nearest(self, vector: Vectors, count: int) -> Neighbours:
        rows = self.list_nearby_rows(self.compute_similarities(vector, self.landmarks))
        return self.select_nearest(vector, rows, count)
