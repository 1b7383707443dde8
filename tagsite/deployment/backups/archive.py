"""The backup file: a zip of a manifest, the keys, each table's rows and the stored files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec

from tagsite.config.errors import SetupError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TABLES = "tables/"
FILES = "files/"
BLOCK_BYTES = 2**20


class VersionHeader(msgspec.Struct):
    format_version: int


class Manifest(VersionHeader):
    made_at: str
    keys: dict[str, str]
    migrations: list[tuple[str, str]]
    last_ids: dict[str, int]  # by table
    members: int  # besides the manifest


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open the backup at `path`, after verifying every member's checksum."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
        try:
            archive = stack.enter_context(ZipFile(file))
            manifest = _read_manifest(archive, path)
        except SetupError:
            raise
        except Exception as error:  # A corrupt zip file raises many types of exception.
            raise SetupError(f"{path} is damaged, cut short or not a Tagsite backup.") from error
        yield archive, manifest


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    text = archive.read(MANIFEST)
    version = msgspec.json.decode(text, type=VersionHeader).format_version
    if version > FORMAT_VERSION:
        raise SetupError(
            f"{path} has format {version}, and this Tagsite reads {FORMAT_VERSION}. Upgrade it."
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    # No checksum covers the zip's own list of members.
    if len(set(archive.namelist())) != manifest.members + 1 or archive.testzip():
        raise BadZipFile
    return manifest
