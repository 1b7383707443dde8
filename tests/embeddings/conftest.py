import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from recommender.encoders import ENCODERS, IMAGE_ENCODER
from recommender.encoders.base import normalize_rows
from tagsite.core import tasks
from tagsite.embeddings import jobs, preparation
from tests.support.derivation import derive_pending_uploads


@pytest.fixture
def worker(db, monkeypatch):
    """Turn the encoders on, and run each embedding job as soon as it is queued."""

    def send_task(name, *arguments):
        if name.endswith(".run_job"):
            jobs.run_job(*arguments)

    monkeypatch.setenv("TAGSITE_ENCODERS", "on")
    monkeypatch.setattr(tasks, "send_task", send_task)
    jobs.embed_phrase.cache_clear()


@pytest.fixture
def encoded_excerpts(worker, monkeypatch):
    """Replace the networks by a projection of an excerpt's centre, and record each call."""
    excerpts = []

    def encode_excerpt(encoder, excerpt):
        excerpts.append(excerpt)
        centre = np.resize(excerpt[len(excerpt) // 2], (224, 3))[112] - 128.0
        projection = np.random.default_rng(0).normal(size=(3, encoder.dimension))
        return normalize_rows(centre @ projection)

    for encoder in ENCODERS.values():
        monkeypatch.setattr(type(encoder), "encode_excerpt", encode_excerpt)
        monkeypatch.setattr(type(encoder), "is_prepared", lambda _: True)
    monkeypatch.setattr(
        type(IMAGE_ENCODER), "embed_texts", lambda _, texts: np.eye(len(texts), 768, dtype="f4")
    )
    preparation.prepare_encoders()
    return excerpts


@pytest.fixture
def draw():
    """Return a synthetic PNG of one coloured shape."""

    def draw(colour, shape="ellipse", margin=40):
        image, file = Image.new("RGB", (224, 224), "white"), io.BytesIO()
        getattr(ImageDraw.Draw(image), shape)([margin] * 2 + [224 - margin] * 2, fill=colour)
        image.save(file, "PNG")
        return file.getvalue()

    return draw


@pytest.fixture
def upload():
    """Upload a file, save it if `fields` are given, and do the workers' part."""

    def upload(user, content, name="IMG_0421.png", **fields):
        resource = user.upload(name, content).json()
        if fields:
            user.change(resource, draft=False, **fields)
        derive_pending_uploads()
        return user.get(f"/api/v1/resources/{resource['id']}/").json()

    return upload
