"""The real encoders, on synthetic input."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from recommender import encoders
from recommender.datasets.subjects import COMMON_SUBJECTS, load_subjects
from recommender.encoders.checkpoint import Checkpoint
from recommender.encoders.siglip import SiglipEncoder
from recommender.encoders.subject_vectors import load_subject_vectors
from recommender.encoders.whisper import WhisperEncoder
from recommender.errors import EncoderError

# The first components of what transformers 5.9 returns for the inputs below, in float32.
EXPECTED = json.loads(Path(__file__).with_name("transformers_outputs.json").read_text())


def draw_disc():
    y, x = np.mgrid[:224, :224]
    return np.stack([x, y, 255 * ((x - 90) ** 2 + (y - 130) ** 2 < 50**2)], -1).astype(np.uint8)


def test_siglip_matches_transformers_and_its_quantized_graphs_stay_close():
    reference, quantized = SiglipEncoder(quantize=False), encoders.ENCODERS[SiglipEncoder.id]
    image, [text] = reference.encode_excerpt(draw_disc()), reference.embed_texts(["grey heron"])
    assert image[:24] == pytest.approx(EXPECTED["image"], abs=1e-4)
    assert text[:24] == pytest.approx(EXPECTED["text"], abs=1e-4)
    assert quantized.encode_excerpt(draw_disc()) @ image > 0.98
    assert quantized.embed_texts(["grey-heron"])[0] @ text > 0.99


def test_whisper_matches_transformers():
    seconds = np.arange(32_000) / 16_000
    chirp = (0.5 * np.sin(2 * np.pi * (200 + 800 * seconds) * seconds)).astype(np.float32)
    last_layer = WhisperEncoder().compute_hidden_states(chirp)[-1]
    assert last_layer.mean(axis=0)[:24] == pytest.approx(EXPECTED["audio"], abs=2e-3)


def test_embeddings_are_cached_by_content_and_encoder_id(tmp_path, monkeypatch):
    class CountingEncoder(SiglipEncoder):
        call_count = 0

        def encode_excerpt(self, excerpt):
            CountingEncoder.call_count += 1
            return excerpt[0, 0]

    def install_encoder(encoder_id):
        encoder = CountingEncoder()
        encoder.id = encoder_id
        monkeypatch.setattr(encoders, "ENCODERS", {encoder_id: encoder})

    monkeypatch.setenv("TAGSITE_ENCODER_CACHE", str(tmp_path))
    for name, colour in {"a.png": "red", "copy.png": "red", "b.png": "blue"}.items():
        Image.new("RGB", (8, 8), colour).save(tmp_path / name)

    install_encoder("first")
    vectors = [encoders.embed_file(tmp_path / f"{name}.png").vector for name in ("a", "copy", "b")]
    assert np.array_equal(vectors, [[1, 0, 0], [1, 0, 0], [0, 0, 1]])
    assert CountingEncoder.call_count == 2
    install_encoder("second")
    assert encoders.embed_file(tmp_path / "a.png").encoder_id == "second"


def test_a_model_directory_replaces_the_hub(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGSITE_MODEL_DIRECTORY", str(tmp_path))
    checkpoint = Checkpoint("publisher/model", "0" * 40, megabytes=1)
    path = tmp_path / "publisher/model/tokenizer.json"
    with pytest.raises(EncoderError, match=r"tokenizer\.json does not exist"):
        checkpoint.fetch_file("tokenizer.json")
    path.parent.mkdir(parents=True)
    path.touch()
    assert checkpoint.fetch_file("tokenizer.json") == path


def test_the_packaged_subject_vectors_are_the_encoders():
    subjects, vectors = load_subjects(), load_subject_vectors()
    assert len(subjects) == len(vectors)
    assert COMMON_SUBJECTS.issubset(subjects)
    for index in (0, len(subjects) // 2, -1):
        assert encoders.embed_phrase(subjects[index]).vector @ vectors[index] > 0.99
