"""Dumping and loading tables with COPY.

The schema is recorded as the names of its migrations. Unlike pg_dump, that needs no program of the
server's version, moves between versions in both directions, and runs no SQL from the file.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from tagsite.config.errors import SetupError
from tagsite.core import db
from tagsite.deployment.backups.archive import BLOCK_BYTES

Migration = tuple[str, str]


class Table(NamedTuple):
    name: str
    columns: list[str]
    id_column: str | None

    def copy_out(self, target: IO[bytes]) -> None:
        block = bytearray()
        with (
            connection.cursor() as cursor,
            cursor.copy(f"COPY {self._target_sql} TO STDOUT") as rows,
        ):
            for row in rows:
                block += row
                if len(block) > BLOCK_BYTES:
                    target.write(block)
                    block.clear()
        target.write(block)

    def copy_in(self, source: IO[bytes]) -> None:
        db.execute(f'TRUNCATE "{self.name}"')  # A migration may have added rows.
        with (
            connection.cursor() as cursor,
            cursor.copy(f"COPY {self._target_sql} FROM STDIN") as rows,
        ):
            while block := source.read(BLOCK_BYTES):
                rows.write(block)

    def get_last_id(self) -> int | None:
        """Return the sequence's last value. A reused id would inherit a deleted row's pseudonym."""
        return self._call_sequence_function("pg_sequence_last_value({})")

    def set_last_id(self, last_id: int) -> None:
        self._call_sequence_function("setval({}, %(last_id)s)", last_id=last_id)

    def _call_sequence_function(self, call: str, **parameters: int) -> int | None:
        call = call.format("pg_get_serial_sequence(quote_ident(%(table)s), %(column)s)")
        [(result,)] = db.fetch_rows(
            f"SELECT {call}", table=self.name, column=self.id_column, **parameters
        )
        return result and int(result)

    @property
    def _target_sql(self) -> str:
        quote = connection.ops.quote_name
        return f"{quote(self.name)} ({', '.join(map(quote, self.columns))})"


def get_applied_migrations() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def load_models(migrations: Collection[Migration]) -> Apps:
    """Return the models as `migrations` define them, which may be older than the code's."""
    loader = MigrationLoader(None)
    if unknown := set(migrations) - set(loader.disk_migrations):
        name = ".".join(min(unknown))
        raise SetupError(f"The data is from a newer Tagsite, with migration {name}. Upgrade it.")
    return loader.project_state([key for key in migrations if key in loader.graph.nodes]).apps


def get_tables(migrations: Collection[Migration]) -> list[Table]:
    models = load_models(migrations).get_models(include_auto_created=True)
    return [
        Table(
            meta.db_table,
            sorted(
                str(field.column) for field in meta.local_concrete_fields if not field.generated
            ),
            meta.auto_field.column if meta.auto_field else None,
        )
        for meta in (model._meta for model in models)
        if meta.managed and not meta.proxy
    ]


def create_tables(migrations: Collection[Migration]) -> None:
    executor = MigrationExecutor(connection)
    nodes = executor.loader.graph.nodes
    executor.migrate(None, plan=[(nodes[key], False) for key in migrations if key in nodes])


@contextmanager
def defer_foreign_keys(tables: Collection[Table]) -> Iterator[None]:
    """Validate foreign keys once for each table, not for each row. Requires a transaction."""
    connection.check_constraints()  # No table can be altered while checks on it are pending.
    references = db.fetch_rows(
        """
        SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid)
        FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%(tables)s::regclass[])
        """,
        tables=[table.name for table in tables],
    )
    for table, name, _ in references:
        db.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in references:
        db.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
