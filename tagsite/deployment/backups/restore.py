"""Restoring a backup into an empty site."""

import os
from contextlib import ExitStack
from zipfile import ZipFile

import psycopg
from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, transaction

from tagsite.catalog import stored_files
from tagsite.config import data_directory
from tagsite.config.environment import KEYS
from tagsite.config.errors import SetupError
from tagsite.core import db, locks, schema
from tagsite.deployment.backups import archive, tables

EMPTY_SITE_HINT = "Restore needs a new TAGSITE_HOME and, with DATABASE_URL, a new database."


def restore_backup(zip_file: ZipFile, manifest: archive.Manifest) -> None:
    """Restore atomically. The database is empty until the commit, so a failure can be retried."""
    _check_keys(manifest)
    names = [
        member.removeprefix(archive.FILES)
        for member in zip_file.namelist()
        if member.startswith(archive.FILES)
    ]
    try:
        with ExitStack() as rollback, transaction.atomic():
            locks.acquire_transaction_lock(schema.MIGRATION_LOCK)
            _check_empty(names)
            _restore_tables(zip_file, manifest)
            for name in names:
                _restore_file(zip_file, name, rollback)
            for key in KEYS:
                if not os.environ.get(key.variable):
                    rollback.callback(
                        data_directory.replace_secret,
                        key.file,
                        data_directory.get_or_create_secret(key.file),
                    )
                    data_directory.replace_secret(key.file, manifest.keys[key.file])
            # Before the commit: it can succeed even if it reports a failure.
            rollback.pop_all()
    except (OSError, DatabaseError, psycopg.Error) as error:
        error_message = str(error).partition("\n")[0]
        raise SetupError(f"Nothing was restored: {error_message}") from error
    for key in KEYS:  # A migration may read signed data, such as sessions.
        setattr(settings, key.setting, manifest.keys[key.file])
    schema.migrate()
    # A backup also holds the files of uploads that were deleted while it was being written.
    stored_files.delete_files(set(names) - stored_files.get_referenced_names(apps.get_models()))


def _check_keys(manifest: archive.Manifest) -> None:
    for key in KEYS:
        if os.environ.get(key.variable, "") not in ("", manifest.keys[key.file]):
            raise SetupError(
                f"{key.variable} differs from the backup's key. "
                f"Unset it, or set it to {key.file} from {archive.MANIFEST} in the backup."
            )


def _check_empty(names: list[str]) -> None:
    if connection.introspection.table_names():
        raise SetupError(f"The database is not empty. {EMPTY_SITE_HINT}")
    # The backup's own files may be there, from a restore that was killed.
    if set(stored_files.list_files("")).difference(names):
        raise SetupError(f"There are stored files that the backup does not have. {EMPTY_SITE_HINT}")


def _restore_tables(zip_file: ZipFile, manifest: archive.Manifest) -> None:
    table_list = tables.get_tables(manifest.migrations)
    tables.create_tables(manifest.migrations)
    with tables.defer_foreign_keys(table_list):
        for table in table_list:
            with zip_file.open(archive.TABLES + table.name) as source:
                table.copy_in(source)
            if last_id := manifest.last_ids.get(table.name):
                table.set_last_id(last_id)
            db.execute(f'ANALYZE "{table.name}"')


def _restore_file(zip_file: ZipFile, name: str, rollback: ExitStack) -> None:
    member = zip_file.getinfo(archive.FILES + name)
    if default_storage.exists(name):
        if default_storage.size(name) == member.file_size:
            return
        default_storage.delete(name)
    rollback.callback(default_storage.delete, name)
    with zip_file.open(member) as source:
        default_storage.save(name, File(source, name))
