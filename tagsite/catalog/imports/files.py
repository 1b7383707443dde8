"""Importing posts' files as one account's private uploads."""

import hashlib
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

import recommender
from recommender.reading import ReadResult
from tagsite.catalog import services, uploads
from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH, Assignment, Post, Tagger


def import_files(
    owner: Tagger, result: ReadResult, on_progress: Callable[[float], None]
) -> tuple[int, list[str]]:
    """Return the number of uploads added, and an error message for each file that failed."""
    spellings = dict(zip(result.posts.tags, result.spellings, strict=True))
    added_count, errors = 0, []
    for index, post in enumerate(result.posts):
        try:
            added_count += _import_file(owner, post, spellings)
        except (OSError, ValidationError) as error:
            message = " ".join(error.messages) if isinstance(error, ValidationError) else error
            errors.append(f"{post.resource!r}: {message}")
        on_progress((index + 1) / len(result.posts))
    return added_count, errors


def _import_file(owner: Tagger, post: recommender.Post, spellings: Mapping[str, str]) -> bool:
    """Store `post.file` with the post's tags. Return False if that content was imported before.

    `spellings` maps each tag's key to its name. Raises `OSError` or `ValidationError`.
    """
    if not isinstance(post.file, str | Path):
        raise FileNotFoundError("The post has no file.")
    path = Path(post.file)
    with path.open("rb") as file:
        upload_id = str(uuid.UUID(bytes=hashlib.file_digest(file, "sha256").digest()[:16]))
        resource = owner.resources.filter(source=None, external_id=upload_id).first()
        if resource is None:
            uploaded_file = UploadedFile(file, path.name, size=path.stat().st_size)
            resource = uploads.create_draft(owner, uploaded_file, upload_id=upload_id)
    if not resource.is_draft:
        return False
    names = [spellings[key] for key in post.tags]
    with transaction.atomic():
        services.save_resource(
            resource,
            owner,
            title=post.title,
            description=(post.description or "")[:MAX_DESCRIPTION_LENGTH],
            tags=names,
            origins=dict.fromkeys(names, Assignment.Origin.IMPORTED),
            private=True,
            draft=False,
        )
        if post.time is not None:
            time = datetime.fromtimestamp(post.time, UTC)
            Post.objects.filter(resource=resource, tagger=owner).update(time=time)
    return True
