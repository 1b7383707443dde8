"""The connection parameters of the private PostgreSQL cluster, which `tagsite.local` runs."""

import hashlib
import os
from pathlib import Path

DATABASE = ROLE = "tagsite"
DATA_DIRECTORY_NAME = "postgres"
PORT = 5432  # Only names the socket: the server opens no network port.
SOCKET = f".s.PGSQL.{PORT}"
MAX_SOCKET_PATH_LENGTH = 100


def is_in_use() -> bool:
    return not os.environ.get("DATABASE_URL")


def get_socket_directory(home: Path) -> Path:
    """Return the cluster's data directory, or a short link to it if libpq cannot use that path."""
    directory = home / DATA_DIRECTORY_NAME
    path = os.fsencode(directory / SOCKET)
    # libpq reads a comma as the start of a second host.
    if len(path) <= MAX_SOCKET_PATH_LENGTH and path.isascii() and b"," not in path:
        return directory
    return Path(f"/tmp/tagsite-{os.geteuid()}") / hashlib.sha256(path).hexdigest()[:16]
