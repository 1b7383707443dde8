"""Embeddings on disk, keyed by the SHA-256 of the content and the encoder's id."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from recommender.embedding import Embedding
from recommender.encoders import config

LOCK_TIMEOUT_SECONDS = 60


def read_embeddings(digest: bytes) -> list[Embedding]:
    """Return the cached embeddings of the content with `digest`, by any encoder."""
    with _connect() as connection:
        rows = connection.execute(
            "SELECT encoder_id, vector FROM embedding WHERE digest = ?", [digest]
        )
        return [Embedding(name, np.frombuffer(vector, np.float32)) for name, vector in rows]


def write_embedding(digest: bytes, embedding: Embedding) -> None:
    with _connect() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO embedding VALUES (?, ?, ?)",
            [digest, embedding.encoder_id, embedding.vector.tobytes()],
        )


@contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    path = config.ensure_cache_directory() / "embeddings.sqlite3"
    connection = sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS, autocommit=True)
    with closing(connection):
        connection.execute(
            """
            CREATE TABLE IF NOT EXISTS embedding (
                digest BLOB, encoder_id TEXT, vector BLOB, PRIMARY KEY (digest, encoder_id)
            )
            """
        )
        yield connection
