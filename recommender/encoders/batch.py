"""Embedding many files, where one failure must not cost the others their embeddings."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from recommender import encoders
from recommender.embedding import Embedding, File
from recommender.encoders.base import Modality, Samples
from recommender.errors import DecodeError, EncoderError

logger = logging.getLogger(__name__)

type EmbeddingResult = Embedding | DecodeError | EncoderError


def embed_in_parallel(paths: Iterable[str]) -> Iterator[EmbeddingResult]:
    """Yield the embedding of each of `paths` in order, or the error that prevented it."""
    # An encoder is not retried after it fails, since each attempt may wait for a network timeout.
    failures: dict[Modality, str] = {}

    def embed_samples(samples: Samples) -> Embedding:
        if samples.modality not in failures:
            try:
                return encoders.embed_samples(samples)
            except EncoderError as error:
                failures[samples.modality] = str(error)
        raise EncoderError(failures[samples.modality])

    def embed_file(path: str) -> EmbeddingResult:
        try:
            return encoders.embed_file(path, embed_samples)
        except (DecodeError, EncoderError) as error:
            return type(error)(str(error))  # The traceback would keep the samples in memory.

    thread_count = os.process_cpu_count() or 1
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(embed_file, paths, buffersize=4 * thread_count)


def resolve_embeddings(files: Sequence[File | None]) -> list[Embedding | None]:
    """Replace each path by its embedding or by None, and log one warning for all failures."""
    if str not in map(type, files):
        return cast(list[Embedding | None], list(files))
    paths = list(dict.fromkeys(file for file in files if isinstance(file, str)))
    results = dict(zip(paths, embed_in_parallel(paths), strict=True))
    if errors := [result for result in results.values() if isinstance(result, Exception)]:
        logger.warning(
            "Ignoring the content of %d of %d files. The first error: %s",
            len(errors),
            len(paths),
            errors[0],
        )
    resolved = (results[file] if isinstance(file, str) else file for file in files)
    return [result if isinstance(result, Embedding) else None for result in resolved]
