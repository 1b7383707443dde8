"""The interface that every encoder implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.embedding import Embedding, Vectors
from recommender.encoders.checkpoint import Checkpoint

type Modality = Literal["image", "audio"]

IMAGE_SIDE = 224
SAMPLE_RATE = 16_000
WINDOW_SECONDS = 5


class Samples(NamedTuple):
    """The decoded excerpts of one file.

    An image excerpt is a square of `IMAGE_SIDE` 8-bit RGB pixels. An audio excerpt is up to
    `WINDOW_SECONDS` of mono float32 samples at `SAMPLE_RATE`.
    """

    modality: Modality
    excerpts: list[NDArray[Any]]


class Encoder(ABC):
    """A pretrained network. Creating one loads nothing; each graph is loaded on first use."""

    # Stored with every embedding. It must change whenever the vectors would.
    id: ClassVar[str]
    modality: ClassVar[Modality]
    checkpoint: ClassVar[Checkpoint]
    dimension: ClassVar[int]
    # The cosine at which a tag of one file suits another about half the time.
    same_subject_similarity: ClassVar[float]

    @abstractmethod
    def prepare(self) -> None:
        """Download the checkpoint and convert it to ONNX, unless that has been done."""

    @abstractmethod
    def is_prepared(self) -> bool:
        """Return whether the encoder is enabled and can run without a download or a conversion."""

    @abstractmethod
    def encode_excerpt(self, excerpt: NDArray[Any]) -> Vectors:
        """Return the unit vector of one frame or window."""

    def embed(self, samples: Samples) -> Embedding:
        """Return the normalized mean of the vectors of `samples.excerpts`."""
        vectors = [self.encode_excerpt(excerpt) for excerpt in samples.excerpts]
        return Embedding(self.id, normalize_rows(np.mean(vectors, axis=0)))


class TextAlignedEncoder(Encoder):
    """An encoder that also maps text into the space of its embeddings."""

    @abstractmethod
    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each tag or search phrase in `texts`."""


def normalize_rows(vectors: NDArray[Any]) -> Vectors:
    """Scale `vectors` to unit length along the last axis."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), np.float32)
