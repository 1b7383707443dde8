"""The home's file storage."""

from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage

from tagsite.config import data_directory


class DurableStorage(FileSystemStorage):
    """Calls fsync on each saved file, so that it is as durable as the row that references it."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        name = super().save(name, content, max_length)
        # Also its parent directories, any of which may be new.
        for part in (name, *Path(name).parents):
            data_directory.sync_to_disk(Path(self.path(str(part))))
        return name
