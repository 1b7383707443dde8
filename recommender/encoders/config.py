"""The environment variables that configure the encoders."""

import os
from pathlib import Path

import platformdirs

from recommender.errors import EncoderError


def are_encoders_enabled() -> bool:
    return os.environ.get("TAGSITE_ENCODERS", "on").lower() not in ("off", "false", "no", "0")


def require_encoders_enabled() -> None:
    if not are_encoders_enabled():
        raise EncoderError("Encoders are disabled by TAGSITE_ENCODERS.")


def get_model_directory() -> Path | None:
    """Return the operator's directory of checkpoints, or None to download them from the hub."""
    value = os.environ.get("TAGSITE_MODEL_DIRECTORY")
    return Path(value) if value else None


def ensure_cache_directory() -> Path:
    """Return the directory of ONNX graphs and cached embeddings, which can all be recomputed."""
    value = os.environ.get("TAGSITE_ENCODER_CACHE")
    directory = Path(value) if value else platformdirs.user_cache_path("tagsite") / "encoders"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory
