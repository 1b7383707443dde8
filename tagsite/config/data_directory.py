"""TAGSITE_HOME: the one directory that holds all local state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from tagsite.config.errors import SetupError


def get_path() -> Path:
    """Return the path of TAGSITE_HOME, which may not exist yet."""
    if configured_path := os.environ.get("TAGSITE_HOME"):
        return Path(configured_path).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("tagsite").resolve()


def ensure_directory() -> Path:
    """Return TAGSITE_HOME, creating it if it is missing."""
    directory = get_path()
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot create TAGSITE_HOME at {directory}: {error.strerror}.") from error
    if not os.access(directory, os.R_OK | os.W_OK | os.X_OK):
        raise SetupError(f"Cannot write to TAGSITE_HOME at {directory}: permission denied.")
    return directory


def ensure_spool_directory() -> Path:
    """Return the directory for uploads in progress. The system's /tmp is often small."""
    directory = ensure_directory() / "spool"
    directory.mkdir(exist_ok=True)
    return directory


def get_or_create_secret(name: str) -> str:
    """Return the secret in the file `name`, generating it on first use."""
    file = ensure_directory() / name
    if not file.exists():
        _create_atomically(file, secrets.token_urlsafe(48))
    return file.read_text().strip()


def replace_secret(name: str, value: str) -> None:
    temporary_file = ensure_directory() / f"{name}.new"
    temporary_file.unlink(missing_ok=True)
    _create_atomically(temporary_file, value)
    temporary_file.replace(ensure_directory() / name)
    sync_to_disk(ensure_directory())


def sync_to_disk(path: Path) -> None:
    """Call fsync on a file or a directory."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _create_atomically(file: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as temporary_file:
        temporary_file.write(text)
        temporary_file.flush()
        os.fsync(temporary_file.fileno())
        # `link` is atomic and never overwrites, so concurrent processes agree on one value.
        with suppress(FileExistsError):
            os.link(temporary_file.name, file)
