"""Prepared statements, for the queries that every suggestion request runs.

Planning these queries costs more than running them. Django's `server_side_binding` option would
prepare every query, but most of the others need a plan that depends on their parameters.
"""

from typing import Any

import psycopg
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from psycopg.pq import Format


def fetch_rows(query: str, *, binary: bool = False, **parameters: Any) -> list[tuple[Any, ...]]:
    """Run `query`, which PostgreSQL plans once per connection.

    `binary` selects the binary result format, which is faster for a large `bytea`.
    """
    with connection.cursor() as wrapper:
        # Django's default cursor interpolates the parameters, so its queries are never prepared.
        wrapper.cursor = psycopg.Cursor(wrapper.connection)
        wrapper.cursor.format = Format.BINARY if binary else Format.TEXT
        wrapper.execute(query, parameters)
        return list(wrapper.fetchall())


def force_generic_plans(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """By default, PostgreSQL replans a prepared statement whose parameters match few rows."""
    connection.connection.execute("SET plan_cache_mode = force_generic_plan")


def create_placeholder(name: str) -> Any:
    """Return an expression that `compile_queryset` turns into the parameter `name`."""
    return RawSQL(f"%%({name})s", ())


def compile_queryset(queryset: QuerySet[Any, Any]) -> str:
    """Return SQL for `fetch_rows`. Every value in `queryset` must be a placeholder."""
    query, parameters = queryset.query.sql_with_params()
    if parameters:
        raise ValueError(f"The queryset has values that are not placeholders: {parameters}.")
    return query % ()
