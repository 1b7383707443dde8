"""A directory of media files, whose keywords are the tags."""

import hashlib
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from typing import Any

import msgspec

from recommender.reading.report import ReadReport
from recommender.reading.source import ProgressCallback
from recommender.reading.table import Batch, Table


def open_table(report: ReadReport, progress: ProgressCallback | None) -> tuple[Table, str]:
    """Return one row for each media file under `report.path`, and the SHA-256 of the rows."""
    records = list(_iter_records(report, progress))
    if not records:
        raise report.make_error("The directory has no image, audio or video file.")
    digest = hashlib.sha256(msgspec.json.encode([record | {"file": ""} for record in records]))
    names = list(records[0])
    row_numbers = list(range(1, len(records) + 1))
    batch = Batch(row_numbers, names, lambda name: [record[name] for record in records])
    return Table("a directory of media files", iter([batch]), names), digest.hexdigest()


def _iter_records(
    report: ReadReport, progress: ProgressCallback | None
) -> Iterator[dict[str, Any]]:
    # The decoders are slow to import, and most callers read a text file.
    from recommender.media.extraction import read_metadata
    from recommender.media.sidecars import list_media_files

    directory = report.path.absolute()
    paths = list_media_files(directory)
    for index, path in enumerate(paths):
        if not _is_utf8(path):
            report.skipped["files whose path is not UTF-8"] += 1
            continue
        try:
            metadata = read_metadata(path)
        except OSError as error:
            raise report.make_error(f"{error.filename} cannot be read: {error.strerror}.") from None
        time = metadata.taken_at
        yield {
            "resource": path.relative_to(directory).as_posix(),
            "file": str(path),
            "title": metadata.title or path.name,
            "description": metadata.description,
            "time": time.replace(tzinfo=time.tzinfo or UTC).isoformat() if time else "",
            "tags": metadata.keywords,
        }
        if progress:
            progress((index + 1) / len(paths))


def _is_utf8(path: Path) -> bool:
    return str(path).encode(errors="ignore").decode() == str(path)
