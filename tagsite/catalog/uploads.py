"""Storing an uploaded file as a draft, and deleting what interrupted uploads leave."""

import uuid
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError
from django.utils import timezone

from recommender.normalization import MAX_TITLE_LENGTH
from tagsite.catalog import derivation, media, quotas, search, stored_files
from tagsite.catalog.models import Resource, Tagger, Upload

DIRECTORY = "uploads"
# A temporary file that nothing has written to for this long belongs to no upload in progress.
MAX_TEMPORARY_FILE_AGE = timedelta(hours=1)


def create_draft(owner: Tagger, file: UploadedFile[bytes], *, upload_id: str) -> Resource:
    """Store the file and queue its derivation. A repeated `upload_id` returns the first draft."""
    name = file.name or ""
    try:
        inspection = media.inspect(file, name)
    except media.MediaError as error:
        raise ValidationError({"file": ValidationError(str(error), code="invalid")}) from None
    title = (inspection.title or name)[:MAX_TITLE_LENGTH]
    token = uuid.uuid4().hex
    path = f"{DIRECTORY}/{token[:2]}/{token}"
    upload = Upload(
        file=path,
        name=name,
        size=file.size or 0,
        kind=inspection.kind,
        media_type=inspection.media_type,
        title=inspection.title,
        caption=inspection.description,
        keywords=inspection.keywords,
        taken_at=derivation.to_wall_clock(inspection.metadata.taken_at),
        width=inspection.width,
        height=inspection.height,
        duration=inspection.duration,
        is_cleanable=inspection.shareable,
        state=Upload.State.READY if inspection.kind == "other" else Upload.State.PENDING,
    )
    try:
        with stored_files.store_files({path: file}):
            upload.resource = Resource.objects.create(
                collection_id=owner.collection_id,
                owner=owner,
                external_id=upload_id,
                title=title,
                title_words=search.build_title_vector(title),
                is_draft=True,
            )
            upload.save(force_insert=True)
            quotas.enforce_quota(upload)
    except IntegrityError:
        return owner.resources.get(source=None, external_id=upload_id)
    if upload.state == Upload.State.PENDING:
        derivation.queue_upload(upload)
    return upload.resource


def sweep() -> None:
    """Delete what crashes leave: partly received files, and unfinished writes and deletions."""
    cutoff = timezone.now() - MAX_TEMPORARY_FILE_AGE
    if spool := settings.FILE_UPLOAD_TEMP_DIR:
        for path in Path(spool).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and path.stat().st_mtime < cutoff.timestamp():
                    path.unlink()
    stored_files.sweep_files()
