"""The checks that an upload passes before it is stored."""

import io
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Literal

from django.utils.translation import gettext

from recommender.errors import DecodeError
from recommender.media import detection
from recommender.media.metadata import Metadata
from tagsite.catalog.media.sandbox import SandboxError, run_sandboxed

TIMEOUT_SECONDS = 60

# Every valid file with one of these extensions has a known signature.
_KNOWN_EXTENSION = re.compile(
    r"\.(jpe?g|png|gif|webp|tiff?|dng|bmp|hei[cf]|avif|wav|flac|og[agv]|opus|aiff?|wm[av]"
    r"|m4[av]|mp4|mov|3gp|webm|mk[av]|avi)"
)


class MediaError(ValueError):
    """The file is rejected. The message is for the uploader."""


@dataclass(frozen=True)
class Inspection:
    """`shareable` is whether a clean copy can be derived. The dimensions are upright."""

    media_type: str
    metadata: Metadata = field(default_factory=Metadata)
    shareable: bool = False
    width: int | None = None
    height: int | None = None
    duration: float | None = None

    @property
    def kind(self) -> detection.Kind:
        return detection.get_kind(self.media_type)

    @property
    def title(self) -> str:
        return self.metadata.title

    @property
    def description(self) -> str:
        return self.metadata.description

    @property
    def keywords(self) -> list[str]:
        return self.metadata.keywords


type ProbeResult = Inspection | Literal["too_many_pixels"]


def inspect(file: IO[bytes], name: str) -> Inspection:
    """Inspect a seekable file, and leave it rewound. Raises `MediaError` to reject it."""
    try:
        return _inspect(file, name)
    except DecodeError as error:
        message = gettext(
            "This file is damaged or incomplete, or is not the sound, photo or video "
            "that its name suggests. Check that it opens on your device, then upload it again."
        )
        raise MediaError(message) from error
    finally:
        file.seek(0)


def _inspect(file: IO[bytes], name: str) -> Inspection:
    if not file.seek(0, io.SEEK_END):
        raise MediaError(gettext("This file is empty."))
    media_type = detection.detect_media_type(file, name)
    has_known_extension = _KNOWN_EXTENSION.fullmatch(PurePath(name).suffix.lower())
    if (
        media_type == detection.UNKNOWN_TYPE
        and has_known_extension
        and not detection.is_markup(file)
    ):
        raise DecodeError(f"The file has no signature that matches its name, {name!r}.")
    has_metadata = media_type in (detection.PDF_TYPE, detection.XMP_TYPE)
    if detection.get_kind(media_type) == "other" and not has_metadata:
        return Inspection(media_type)

    from recommender.media.decoding import MAX_PIXELS
    from tagsite.catalog.media.probing import probe_file

    try:
        result = run_sandboxed(
            probe_file, file, media_type, timeout=TIMEOUT_SECONDS, reuse_child=True
        )
    except SandboxError:
        # The limits say nothing about validity. Derivation tries again and records the error.
        return Inspection(media_type)
    if result == "too_many_pixels":
        message = gettext("This image has over %(limit)d million pixels. Upload a smaller copy.")
        raise MediaError(message % {"limit": MAX_PIXELS // 10**6})
    return result
