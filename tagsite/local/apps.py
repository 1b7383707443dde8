import os
from pathlib import Path

from django.apps import AppConfig

from tagsite.config import data_directory


class LocalConfig(AppConfig):
    name = "tagsite.local"

    def ready(self) -> None:
        # Numba caches beside the code, or else in a user's directory, which a service may not have.
        if not os.access(Path(__file__).parent, os.W_OK):
            os.environ.setdefault(
                "NUMBA_CACHE_DIR", str(data_directory.ensure_directory() / "compiled")
            )
