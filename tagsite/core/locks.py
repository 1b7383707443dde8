"""PostgreSQL advisory locks, each identified by a name and an optional row id."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError

from tagsite.core import db

_KEY = "hashtextextended(%(name)s, %(row_id)s)"


def acquire_transaction_lock(name: str, row_id: int = 0) -> None:
    """Wait for the lock, and hold it until the transaction ends."""
    db.execute(f"SELECT pg_advisory_xact_lock({_KEY})", name=name, row_id=row_id)


@contextmanager
def advisory_lock(name: str, row_id: int = 0, *, wait: bool) -> Iterator[bool]:
    """Hold the lock across transactions, and yield whether it was acquired.

    The server releases it when the connection closes, so a killed worker leaves no lock.
    """
    function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
    [result] = db.fetch_column(f"SELECT {function}({_KEY})", name=name, row_id=row_id)
    if result is False:
        yield False
        return
    try:
        yield True
    finally:
        with suppress(DatabaseError):
            db.execute(f"SELECT pg_advisory_unlock({_KEY})", name=name, row_id=row_id)
