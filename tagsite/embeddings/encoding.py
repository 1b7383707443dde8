"""Running an encoder on a user's file, in a worker."""

from typing import IO

from recommender import encoders
from recommender.embedding import Embedding
from recommender.encoders.sampling import sample_file
from recommender.errors import EncoderError
from tagsite.catalog.media.sandbox import run_sandboxed

DECODE_TIMEOUT_SECONDS = 60


def embed_file(file: IO[bytes]) -> Embedding:
    """Decode `file` in the sandbox and embed it. Nothing is cached, and nothing is downloaded."""
    samples = run_sandboxed(sample_file, file, timeout=DECODE_TIMEOUT_SECONDS)
    encoder = encoders.AUDIO_ENCODER if samples.modality == "audio" else encoders.IMAGE_ENCODER
    if not encoder.is_prepared():
        raise EncoderError(f"The {encoder.modality} encoder is not prepared on this host.")
    return encoders.embed_samples(samples)
