import uuid

import numpy as np
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from recommender.embedding import Embedding
from tagsite.catalog.models import Upload

# Half precision changes a cosine by under 0.001, and keeps an image's vector inside its row.
VECTOR_DTYPE = np.dtype("<f2")


def encode_vector(embedding: Embedding) -> bytes:
    return embedding.vector.astype(VECTOR_DTYPE).tobytes()


def decode_vector(encoder_id: str, data: bytes | memoryview) -> Embedding:
    return Embedding(encoder_id, np.frombuffer(data, VECTOR_DTYPE).astype(np.float32))


class UploadEmbedding(models.Model):
    """The embedding of an upload or, while `vector` is null, the attempts to compute it."""

    upload = models.OneToOneField(
        Upload, models.DB_CASCADE, primary_key=True, related_name="embedding"
    )
    encoder_id = models.CharField(max_length=100)
    vector = models.BinaryField(null=True)
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)  # of the file
    attempt_count = models.SmallIntegerField(default=0)
    attempted_at = models.DateTimeField(db_default=Now())
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Embedding of upload {self.pk}"


class EncoderStatus(models.Model):
    """What a worker last reported. Web processes may run on hosts without the models."""

    class State(models.TextChoices):
        PREPARING = "preparing", _("Downloading")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Unavailable")
        DISABLED = "disabled", _("Turned off by TAGSITE_ENCODERS")

    encoder_id = models.CharField(primary_key=True, max_length=100)
    state = models.CharField(max_length=10, choices=State)
    error = models.TextField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.encoder_id}: {self.state}"


class EmbeddingJob(models.Model):
    """A phrase or a file that a web request is waiting for. The request deletes the row."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    phrase = models.TextField(blank=True)
    # A name in the storage. It is not a FileField, because a backup must not copy the file.
    file_name = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    is_finished = models.BooleanField(default=False)
    encoder_id = models.CharField(max_length=100, blank=True)
    vector = models.BinaryField(null=True)
    decode_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Embedding job {self.pk}"
