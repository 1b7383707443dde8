"""Starting and checking the database for a management command."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import OperationalError, connection, connections

from tagsite.config import data_directory, private_database
from tagsite.config.errors import SetupError
from tagsite.local.postgres.cluster import Cluster


def get_private_cluster() -> Cluster | None:
    return Cluster(data_directory.get_path()) if private_database.is_in_use() else None


@contextmanager
def ensure_available() -> Iterator[None]:
    """Keep the private database running, if it is the one in use, and check the connection."""
    data_directory.ensure_directory()
    cluster = get_private_cluster()
    with cluster.keep_running() if cluster else nullcontext():
        try:
            _check_connection()
            yield
        finally:
            connections.close_all()


def _check_connection() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        error_message = str(error).partition("\n")[0]
        raise SetupError(f"Cannot reach the database: {error_message}") from error
    encoding = connection.connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise SetupError(
            f"The database is encoded as {encoding}, but tags need UTF-8. "
            "Create it with `createdb --encoding=UTF8 --template=template0`."
        )
