"""Pretrained encoders, which turn a file's content into a vector. They run on ONNX Runtime."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from recommender.embedding import Embedding, Vectors
from recommender.encoders import cache
from recommender.encoders.base import Encoder, Samples, TextAlignedEncoder
from recommender.encoders.siglip import SiglipEncoder
from recommender.encoders.whisper import WhisperEncoder
from recommender.errors import DecodeError

__all__ = [
    "AUDIO_ENCODER",
    "ENCODERS",
    "IMAGE_ENCODER",
    "Embedding",
    "Encoder",
    "TextAlignedEncoder",
    "embed_file",
    "embed_phrase",
    "embed_samples",
    "embed_tags",
]

IMAGE_ENCODER: TextAlignedEncoder = SiglipEncoder()
AUDIO_ENCODER: Encoder = WhisperEncoder()
ENCODERS: dict[str, Encoder] = {encoder.id: encoder for encoder in (IMAGE_ENCODER, AUDIO_ENCODER)}


def embed_samples(samples: Samples) -> Embedding:
    """Embed decoded `samples` with the encoder of their modality. Nothing is cached."""
    [encoder] = (encoder for encoder in ENCODERS.values() if encoder.modality == samples.modality)
    return encoder.embed(samples)


def embed_file(
    path: str | os.PathLike[str], embed: Callable[[Samples], Embedding] = embed_samples
) -> Embedding:
    """Return the cached or computed embedding of the image, video or audio file at `path`.

    Raises `DecodeError` for any other `path`, and `EncoderError` if its encoder is unavailable.
    """
    from recommender.encoders.sampling import sample_file

    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise DecodeError(f"Cannot open the file: {error}") from error
    with file:
        digest = hashlib.file_digest(file, "sha256").digest()
        try:
            return _get_or_compute(digest, lambda: embed(sample_file(file)))
        except DecodeError as error:
            raise DecodeError(f"{path}: {error}") from error


def embed_phrase(phrase: str) -> Embedding:
    """Embed a search phrase in the space of images. Nothing is cached."""
    return Embedding(IMAGE_ENCODER.id, IMAGE_ENCODER.embed_texts([phrase])[0])


def embed_tags(encoder: TextAlignedEncoder, tags: Sequence[str]) -> list[Vectors]:
    """Return the cached or computed text embedding of each tag."""
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        return list(executor.map(partial(_embed_tag, encoder), tags))


def _embed_tag(encoder: TextAlignedEncoder, tag: str) -> Vectors:
    digest = hashlib.sha256(f"{encoder.id}:{tag}".encode()).digest()
    return _get_or_compute(
        digest, lambda: Embedding(encoder.id, encoder.embed_texts([tag])[0])
    ).vector


def _get_or_compute(digest: bytes, compute: Callable[[], Embedding]) -> Embedding:
    for embedding in cache.read_embeddings(digest):
        if embedding.encoder_id in ENCODERS:
            return embedding
    embedding = compute()
    cache.write_embedding(digest, embedding)
    return embedding
