"""Making a backup, while the site may be running."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from tagsite.catalog import stored_files
from tagsite.config import data_directory
from tagsite.config.environment import KEYS
from tagsite.config.errors import SetupError
from tagsite.core import db
from tagsite.deployment.backups import archive, tables


class BackupResult(NamedTuple):
    file_count: int
    missing_files: list[str]  # referenced by a row, but absent from storage


def write_backup(path: Path) -> BackupResult:
    if path.exists():
        raise SetupError(f"{path} already exists. Choose a new name for the backup.")
    if not tables.get_applied_migrations():
        raise SetupError("There is no site to back up. Check TAGSITE_HOME and DATABASE_URL.")
    try:
        with tempfile.TemporaryDirectory(
            ".part", f"{path.name}.", path.parent
        ) as temporary_directory:
            partial_path = Path(temporary_directory, path.name)
            partial_path.touch(mode=0o600)
            with ZipFile(partial_path, "w", ZIP_DEFLATED, compresslevel=1) as zip_file:
                result = _write(zip_file)
            data_directory.sync_to_disk(partial_path)
            partial_path.rename(path)
        data_directory.sync_to_disk(path.parent)
    except OSError as error:
        raise SetupError(f"No backup was made at {path}: {error.strerror or error}.") from error
    return result


def _write(zip_file: ZipFile) -> BackupResult:
    """Copy the stored files, then dump the tables in one REPEATABLE READ transaction.

    Retry if a referenced file was deleted before it was copied. Stored files are immutable.
    """
    is_copied_by_name: dict[str, bool] = {}
    # `backup` applies no migrations, so the code's own models may not match the tables.
    apps = tables.load_models(tables.get_applied_migrations())
    snapshot_model = apps.get_model("suggestions.Snapshot")
    upload_models = [model for model in apps.get_models() if model is not snapshot_model]
    # An older snapshot holds posts that are no longer public. `restore` builds its replacement.
    current_snapshots_query = """
        SELECT file FROM suggestions_snapshot snapshot
        JOIN suggestions_recommender recommender ON recommender.id = recommender_id
        JOIN catalog_collection collection ON collection.id = recommender.collection_id
        WHERE state = 'ready' AND file <> '' AND snapshot.revision >= withdrawal_revision
    """

    def copy_new_files(names: set[str]) -> bool:
        newly_copied = {
            name: _add_file(zip_file, name) for name in sorted(names - is_copied_by_name.keys())
        }
        is_copied_by_name.update(newly_copied)
        return all(newly_copied.values())

    # Copy most files before the transaction, to keep it short.
    copy_new_files(stored_files.get_referenced_names(upload_models))
    while True:
        with db.repeatable_read():
            names = stored_files.get_referenced_names(upload_models)
            snapshots = db.fetch_column(current_snapshots_query)
            # A missing file was deleted after this transaction began.
            if copy_new_files({*names, *snapshots}):
                _add_database(zip_file)
                missing_files = sorted(name for name in names if not is_copied_by_name[name])
                return BackupResult(sum(is_copied_by_name.values()), missing_files)


def _add_file(zip_file: ZipFile, name: str) -> bool:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:
        return False
    member = ZipInfo(archive.FILES + name)  # Not compressed: most media already is.
    with source, zip_file.open(member, "w", force_zip64=True) as target:
        shutil.copyfileobj(source, target, archive.BLOCK_BYTES)
    return True


def _add_database(zip_file: ZipFile) -> None:
    migrations = tables.get_applied_migrations()
    last_ids = {}
    for table in tables.get_tables(migrations):
        with zip_file.open(archive.TABLES + table.name, "w", force_zip64=True) as target:
            table.copy_out(target)
        if last_id := table.get_last_id():
            last_ids[table.name] = last_id
    manifest = archive.Manifest(
        format_version=archive.FORMAT_VERSION,
        made_at=f"{timezone.now():%Y-%m-%d %H:%M} UTC",
        keys={key.file: getattr(settings, key.setting) for key in KEYS},
        migrations=migrations,
        last_ids=last_ids,
        members=len(zip_file.filelist),
    )
    zip_file.writestr(archive.MANIFEST, msgspec.json.encode(manifest))
