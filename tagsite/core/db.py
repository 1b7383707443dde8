"""Helpers for raw SQL and transactions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, Model, OuterRef, QuerySet


def execute(statement: str, **parameters: Any) -> int:
    """Run a statement and return the number of rows that it changed."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return int(cursor.rowcount)


def fetch_rows(query: str, **parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


def fetch_column(query: str, **parameters: Any) -> list[Any]:
    return [value for (value,) in fetch_rows(query, **parameters)]


def ensure_locked_rows(
    keys: list[str], *, select: str, insert: str, **parameters: Any
) -> dict[str, int]:
    """Insert the missing rows, lock all of them against deletion, and return their ids by key.

    Both statements take `%(keys)s`. `select` gives keys and ids, `FOR KEY SHARE`.
    """
    # Inserts a second time only if a row was deleted between the two statements.
    while len(rows := fetch_rows(select, keys=keys, **parameters)) < len(keys):
        execute(insert, keys=keys, **parameters)
    return dict(rows)


def stream_rows(query: str, size: int, **parameters: Any) -> Iterator[list[tuple[Any, ...]]]:
    """Yield the rows of `query` in batches of `size`. Requires a transaction."""
    set_bulk_planning()
    with connection.chunked_cursor() as cursor:
        cursor.execute(query, parameters)
        while batch := cursor.fetchmany(size):
            yield batch


def set_bulk_planning() -> None:
    """Tune the planner for reading whole tables, until the transaction ends."""
    execute("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'; SET LOCAL cursor_tuple_fraction = 1")


def iter_batches[Item](items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield batches as lists, which psycopg adapts to arrays."""
    return map(list, batched(items, size, strict=False))


@contextmanager
def repeatable_read() -> Iterator[None]:
    """A transaction in which every query sees the same data."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def filter_unreferenced[Row: Model](candidates: QuerySet[Row]) -> QuerySet[Row]:
    """Keep the `candidates` that no row references, ignoring `related_name="+"` relations."""
    for relation in candidates.model._meta.related_objects:
        referring = relation.related_model._base_manager.filter(
            **{relation.field.name: OuterRef("pk")}
        )
        candidates = candidates.exclude(Exists(referring))
    return candidates
