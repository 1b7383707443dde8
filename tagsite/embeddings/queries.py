"""Reading stored embeddings and their progress."""

from collections.abc import Collection, Iterable
from enum import StrEnum

import numpy as np
from django.db.models import Q, QuerySet

from recommender.embedding import Embedding
from recommender.encoders import AUDIO_ENCODER, ENCODERS, IMAGE_ENCODER
from tagsite.catalog.models import Resource, Upload
from tagsite.core import db, prepared
from tagsite.embeddings import preparation
from tagsite.embeddings.models import (
    VECTOR_DTYPE,
    EncoderStatus,
    UploadEmbedding,
    decode_vector,
)

ENCODERS_BY_KIND = {"image": IMAGE_ENCODER, "video": IMAGE_ENCODER, "audio": AUDIO_ENCODER}
MAX_ATTEMPTS = 3
BATCH_SIZE = 1000

# Conditions on Upload. A row of an earlier encoder version counts as missing.
IS_EMBEDDABLE = Q(kind__in=list(ENCODERS_BY_KIND))
HAS_ATTEMPT = Q(embedding__encoder_id__in=list(ENCODERS))
IS_READY = HAS_ATTEMPT & Q(embedding__vector__isnull=False)
IS_RETRIABLE = Q(embedding__vector=None, embedding__attempt_count__lt=MAX_ATTEMPTS)
IS_PENDING = IS_EMBEDDABLE & (~HAS_ATTEMPT | IS_RETRIABLE)


class EmbeddingState(StrEnum):
    PENDING = "pending"
    READY = "ready"
    UNAVAILABLE = "unavailable"


def get_states(resource_ids: Collection[int]) -> dict[int, EmbeddingState]:
    """Return the state of each of these resources that has an upload."""
    if not resource_ids:
        return {}
    expected_states = (EncoderStatus.State.PREPARING, EncoderStatus.State.READY)
    statuses = preparation.get_statuses()
    uploads = Upload.objects.filter(pk__in=resource_ids)
    rows = uploads.annotate(is_ready=IS_READY, is_pending=IS_PENDING).values_list(
        "pk", "kind", "is_ready", "is_pending"
    )
    states = {}
    for pk, kind, is_ready, is_pending in rows:
        if is_ready:
            states[pk] = EmbeddingState.READY
        elif is_pending and statuses[ENCODERS_BY_KIND[kind].id].state in expected_states:
            states[pk] = EmbeddingState.PENDING
        else:
            states[pk] = EmbeddingState.UNAVAILABLE
    return states


def load_embedding(resource_id: int) -> Embedding | None:
    row = UploadEmbedding.objects.filter(pk=resource_id).values_list("encoder_id", "vector").first()
    return decode_if_current(*row) if row else None


def decode_if_current(encoder_id: str | None, data: bytes | memoryview | None) -> Embedding | None:
    """Decode a row's columns, unless its vector is missing or its encoder has been replaced."""
    return decode_vector(encoder_id, data) if data and encoder_id in ENCODERS else None


def load_comparable_embeddings(resource_ids: list[int], encoder_id: str) -> dict[int, Embedding]:
    """Return those of the resources' embeddings that are in the space of `encoder_id`."""
    [(ids, data)] = prepared.fetch_rows(
        """
        SELECT array_agg(upload_id), string_agg(vector, '') FROM embeddings_uploadembedding
        WHERE upload_id = ANY(%(ids)s::bigint[]) AND encoder_id = %(encoder_id)s
          AND vector IS NOT NULL
        """,
        binary=True,
        ids=resource_ids,
        encoder_id=encoder_id,
    )
    if ids is None:
        return {}
    vectors = np.frombuffer(data, VECTOR_DTYPE).astype(np.float32).reshape(len(ids), -1)
    return {pk: Embedding(encoder_id, vector) for pk, vector in zip(ids, vectors, strict=True)}


def load_public_embeddings(collection_id: int) -> dict[int, Embedding]:
    """Return the embeddings that a snapshot may contain, by resource id."""
    rows = UploadEmbedding.objects.filter(
        upload__resource__collection=collection_id,
        upload__resource__is_public=True,
        encoder_id__in=list(ENCODERS),
        vector__isnull=False,
    ).values_list("pk", "encoder_id", "vector")
    return {
        pk: decode_vector(encoder_id, data or b"")
        for pk, encoder_id, data in rows.iterator(BATCH_SIZE)
    }


def compare_newest(query: Embedding, resources: QuerySet[Resource], limit: int) -> dict[int, float]:
    """Return the cosine of `query` with each of the newest `limit` comparable `resources`."""
    comparable = resources.filter(upload__embedding__encoder_id=query.encoder_id).order_by("-pk")
    return compare_embeddings(query, comparable.values_list("pk", flat=True)[:limit])


def compare_embeddings(query: Embedding, resource_ids: Iterable[int]) -> dict[int, float]:
    matches: dict[int, float] = {}
    for batch_ids in db.iter_batches(resource_ids, BATCH_SIZE):
        batch = load_comparable_embeddings(batch_ids, query.encoder_id)
        matches |= {pk: float(item.vector @ query.vector) for pk, item in batch.items()}
    return matches
