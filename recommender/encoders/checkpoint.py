"""Pretrained weights, from the Hugging Face hub or from the operator's directory."""

import logging
from dataclasses import dataclass
from pathlib import Path

from recommender.encoders import config
from recommender.errors import EncoderError

logger = logging.getLogger(__name__)

WEIGHTS_FILE = "model.safetensors"
MAX_METADATA_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    megabytes: int

    def fetch_file(self, name: str) -> Path:
        """Return the path of the file `name`, downloading it if it is not cached."""
        config.require_encoders_enabled()
        if directory := config.get_model_directory():
            path = directory / self.repository / name
            if not path.is_file():
                raise EncoderError(f"{path} does not exist. Check TAGSITE_MODEL_DIRECTORY.")
            return path
        return self._download(name)

    def _download(self, name: str) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        cached_path = try_to_load_from_cache(self.repository, name, revision=self.revision)
        if isinstance(cached_path, str):
            return Path(cached_path)
        if name == WEIGHTS_FILE:
            logger.warning("Downloading the encoder %s (%d MB).", self.repository, self.megabytes)
        # The variable overrides the `etag_timeout` argument, and a very large value overflows.
        constants.HF_HUB_ETAG_TIMEOUT = min(
            constants.HF_HUB_ETAG_TIMEOUT, MAX_METADATA_TIMEOUT_SECONDS
        )
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # The hub's client raises OSError and its HTTP library's errors.
            message = f"Could not download {name} of {self.repository}: {error}"
            raise EncoderError(message) from error
