"""The text embeddings of the built-in subjects. They ship with the package, so that suggesting a
subject needs no text tower. Run this module after changing the subjects or the image encoder.
"""

from pathlib import Path

import numpy as np

from recommender.datasets.subjects import load_subjects
from recommender.embedding import Vectors
from recommender.encoders import IMAGE_ENCODER, embed_tags
from recommender.encoders.base import normalize_rows

PATH = Path(__file__).with_name(f"{IMAGE_ENCODER.id}-subjects.npy")


def load_subject_vectors() -> Vectors:
    """Return a unit vector for each of `load_subjects()`."""
    return normalize_rows(np.load(PATH).astype(np.float32))


def write_subject_vectors() -> None:
    vectors = np.array(embed_tags(IMAGE_ENCODER, load_subjects()))
    scales = np.iinfo(np.int8).max / np.abs(vectors).max(axis=1, keepdims=True)
    np.save(PATH, np.rint(vectors * scales).astype(np.int8))


if __name__ == "__main__":
    write_subject_vectors()
