"""Finding PostgreSQL's programs: the system's, or else conda-forge's."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tagsite.config.errors import SetupError

MIN_VERSION = 15  # Django's limit.
DOWNLOADED_VERSION = 17
SYSTEM_DIRECTORIES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
)


def find_bin_directory(version: int | None = None) -> Path:
    """Return the directory of `postgres` and `initdb`, for `version` or any supported one."""
    for directory in _iter_system_directories():
        major_version = _get_major_version(directory)
        if major_version == version or (version is None and major_version >= MIN_VERSION):
            return directory
    return _download_binaries(version or DOWNLOADED_VERSION)


def _iter_system_directories() -> Iterator[Path]:
    for pattern in SYSTEM_DIRECTORIES:
        for server in sorted(Path("/").glob(f"{pattern}/postgres"), reverse=True):
            yield server.parent
    if on_path := shutil.which("postgres"):
        directory = Path(on_path).resolve().parent
        # Root runs the server under another account, which cannot enter a directory such as /root.
        if os.geteuid() != 0 or all(parent.stat().st_mode & 0o001 for parent in directory.parents):
            yield directory


def _get_major_version(directory: Path) -> int:
    process = subprocess.run([directory / "postgres", "--version"], capture_output=True, text=True)
    number = re.search(r"\d+", process.stdout)
    return int(number[0]) if number else 0


def _download_binaries(version: int) -> Path:
    import platformdirs

    from tagsite.local.postgres import download

    cache_path = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    prefix = cache_path("tagsite") / f"postgresql-{version}"
    umask = os.umask(0o022)  # Root's copy must be readable by the account that runs it.
    try:
        return download.ensure_installed(prefix, f"postgresql {version}.*")
    except OSError as error:
        raise SetupError(
            f"PostgreSQL {version} is not installed and could not be downloaded ({error}). "
            "Install it, or set DATABASE_URL."
        ) from error
    finally:
        os.umask(umask)
