"""Which stored file each viewer gets, and archives of those files with XMP sidecars."""

import mimetypes
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from django.core.files import File

from recommender.media import xmp
from tagsite.catalog import search
from tagsite.catalog.models import Resource, ResourceQuerySet, Upload

BATCH_SIZE = 200
BROWSER_IMAGE_TYPES = ("image/jpeg", "image/png", "image/apng", "image/gif", "image/webp")
# Leaves room for a number and two extensions within the 255 bytes that file systems allow.
MAX_STEM_BYTES = 200

_UNSAFE_IN_PATHS = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|\u202a-\u202e\u2066-\u2069]|^\.')


class Download(NamedTuple):
    file: File[Any]
    name: str
    size: int
    media_type: str


def get_download(upload: Upload, account_id: int | None) -> Download | None:
    """Return the file for someone who may see the resource: the original or the clean copy."""
    name = upload.get_download_name(account_id)
    if upload.resource.is_owned_by(account_id) or upload.is_original_public:
        return Download(upload.file, name, upload.size, upload.media_type)
    if not upload.clean_copy:
        return None
    if upload.copy_media_type != upload.media_type:
        extension = PurePath(upload.name).suffix
        name = name.removesuffix(extension) + get_extension(upload.copy_media_type)
    return Download(upload.clean_copy, name, upload.copy_size, upload.copy_media_type)


def get_extension(media_type: str) -> str:
    return mimetypes.guess_extension(media_type) or ""


def get_preview(upload: Upload) -> tuple[File[Any], str] | None:
    """Return the derived file that a browser can show or play, and its media type."""
    if upload.preview:
        return upload.preview, f"{upload.kind}/webm"
    is_displayable = upload.kind != "image" or upload.copy_media_type in BROWSER_IMAGE_TYPES
    if upload.clean_copy and is_displayable:
        return upload.clean_copy, upload.copy_media_type
    if upload.kind == "image" and upload.large_thumbnail:
        return upload.large_thumbnail, "image/webp"
    return None


def iter_archive_members(
    resources: ResourceQuerySet, account_id: int | None, *, with_sidecars: bool
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield the name and the chunks of each file that `account_id` may download."""
    used_names: set[str] = set()
    for batch in _iter_batches(resources.filter(upload__isnull=False).select_details()):
        tags = search.get_tags_by_resource(resource.pk for resource in batch)
        for resource in batch:
            if not (download := get_download(resource.upload, account_id)):
                continue
            try:
                file = download.file.open("rb")
            except FileNotFoundError:
                if Upload.objects.filter(pk=resource.pk).exists():
                    raise
                continue  # It was deleted during the download.
            name = _reserve_name(download.name, used_names)
            with file:
                yield name, file.chunks()
            if with_sidecars:
                used_names.add(f"{name}.xmp".casefold())
                properties = {"dc:title": resource.title, "dc:description": resource.description}
                keywords = [tag.name for tag in tags[resource.pk]]
                yield f"{name}.xmp", [xmp.update_packet(properties=properties, keywords=keywords)]


def _iter_batches(resources: ResourceQuerySet) -> Iterator[list[Resource]]:
    """Paginate by id. A cursor would hold a database connection while a download is paused."""
    last_id = 0
    while batch := list(resources.filter(pk__gt=last_id).order_by("pk")[:BATCH_SIZE]):
        yield batch
        last_id = batch[-1].pk


def _reserve_name(name: str, used_names: set[str]) -> str:
    """Return a safe file name that is not in `used_names`, and add it to them."""
    path = PurePath(_UNSAFE_IN_PATHS.sub("_", name))
    extension = path.suffix if len(path.suffix) <= 10 else ""
    stem = path.name.removesuffix(extension).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    name, number = f"{stem}{extension}", len(used_names)
    while name.casefold() in used_names:
        number += 1
        name = f"{stem} ({number}){extension}"
    used_names.add(name.casefold())
    return name
