"""Storing and deleting files so that a crash loses none and leaves none behind.

A file is deleted only if this database has a `PendingDeletion` for it. A file that no row refers
to may belong to another database, such as a newer copy of this one.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from posixpath import join
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import DatabaseError, transaction
from django.db.models import FileField, Model, QuerySet
from django.utils import timezone

from tagsite.catalog.models import PendingDeletion

WRITE_TIMEOUT = timedelta(hours=6)
BATCH_SIZE = 100


class WriteTimeoutError(TimeoutError):
    """The sweep deleted a file before the row that refers to it was saved."""


@contextmanager
def store_files(contents: Mapping[str, IO[Any]]) -> Iterator[None]:
    """Write each content under its new, unique name, then run the block in a transaction.

    The block saves the rows that refer to the files. Unless it commits, the files are deleted.
    Must not be called inside a transaction, whose rollback would erase the record of the write.
    """
    names = list(contents)
    with transaction.atomic(durable=True):
        _record_deletions(names, delay=WRITE_TIMEOUT)
    pending = PendingDeletion.objects.filter(name__in=names)
    try:
        for name, content in contents.items():
            default_storage.save(name, content)
        with transaction.atomic():
            if pending.delete()[0] < len(names):
                raise WriteTimeoutError(f"Writing {names[0]} took longer than {WRITE_TIMEOUT}.")
            yield
    except Exception as error:
        # A commit that reports failure may have succeeded, and then nothing is pending.
        with suppress(DatabaseError, OSError):
            if isinstance(error, WriteTimeoutError):
                _record_deletions(names)
            _run_deletions(pending)
        raise


def delete_files(names: Collection[str]) -> None:
    """Delete the files once the current transaction commits. The sweep retries after a failure."""
    _record_deletions(names)
    pending = PendingDeletion.objects.filter(name__in=names)
    transaction.on_commit(partial(_run_deletions, pending), robust=True)


def sweep_files() -> None:
    """Finish the deletions, and remove the writes, that a crash or an outage interrupted."""
    _run_deletions(PendingDeletion.objects.filter(due_at__lte=timezone.now()))


def sweep_directory(directory: str) -> None:
    """Like `sweep_files`, but without waiting. The caller must exclude writes to `directory`."""
    _run_deletions(PendingDeletion.objects.filter(name__startswith=f"{directory}/"))


def get_file_names(rows: QuerySet[Any]) -> set[str]:
    """Return the names in all of the `FileField` columns of `rows`."""
    fields = [field.name for field in rows.model._meta.fields if isinstance(field, FileField)]
    return {name for row in rows.values_list(*fields) for name in row if name} if fields else set()


def get_referenced_names(models: Iterable[type[Model]]) -> set[str]:
    """Return the name of every file that a row of `models` refers to."""
    return {name for model in models for name in get_file_names(model._base_manager.all())}


def list_files(directory: str) -> Iterator[str]:
    """Yield the name of every stored file under `directory`, recursively."""
    try:
        subdirectories, files = default_storage.listdir(directory)
    except FileNotFoundError:
        return
    yield from (join(directory, name) for name in files)
    for name in subdirectories:
        yield from list_files(join(directory, name))


def _record_deletions(names: Iterable[str], *, delay: timedelta = timedelta()) -> None:
    due_at = timezone.now() + delay
    rows = [PendingDeletion(name=name, due_at=due_at) for name in names]
    PendingDeletion.objects.bulk_create(rows, ignore_conflicts=True)


def _run_deletions(pending: QuerySet[PendingDeletion]) -> None:
    while True:
        with transaction.atomic():
            # The row lock keeps `store_files` from committing a reference to a deleted file.
            batch = pending.select_for_update(skip_locked=True)[:BATCH_SIZE]
            names = list(batch.values_list("name", flat=True))
            for name in names:
                default_storage.delete(name)
            PendingDeletion.objects.filter(name__in=names).delete()
        if len(names) < BATCH_SIZE:
            return
