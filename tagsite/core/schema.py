"""Applying migrations from any number of concurrent processes."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tagsite.core.locks import advisory_lock

MIGRATION_LOCK = "tagsite migration"


def migrate_if_needed() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        migrate()


def migrate() -> None:
    try:
        # Two commands on a new database would otherwise create the same tables.
        with advisory_lock(MIGRATION_LOCK, wait=True):
            call_command("migrate", verbosity=0, interactive=False)
    finally:
        connection.close()  # Releases the lock even if a migration broke the transaction.
