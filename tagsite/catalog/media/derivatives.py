"""Deriving all of a file's copies. Each step has its own child process, and fails alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from recommender.errors import DecodeError
from tagsite.catalog.media.inspection import Inspection
from tagsite.catalog.media.sandbox import SandboxError, run_sandboxed

FILE_NAMES = ("clean_copy", "thumbnail", "large_thumbnail", "preview")
IMAGE_TIMEOUT_SECONDS = 300
STREAM_TIMEOUT_SECONDS = 1200
NICENESS = 10


@dataclass
class Derivatives:
    paths: dict[str, Path] = field(default_factory=dict)  # by the names in `FILE_NAMES`
    copy_media_type: str = ""
    size: tuple[int, int] | None = None
    duration: float | None = None
    waveform: list[int] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def derive_files(file: IO[bytes], inspection: Inspection, directory: Path) -> Derivatives:
    """Write the files that can be derived from `file` into the empty `directory`."""
    from tagsite.catalog.media import images, previews, remuxing

    result = Derivatives(duration=inspection.duration)
    kind, media_type, metadata = inspection.kind, inspection.media_type, inspection.metadata
    timeout = IMAGE_TIMEOUT_SECONDS if kind == "image" else STREAM_TIMEOUT_SECONDS
    copy_path = directory / "clean_copy"

    def run_step[Value](
        names: list[str], function: Callable[..., Value], *arguments: Any
    ) -> Value | None:
        """Keep the files called `names` only if the step succeeds."""
        try:
            value = run_sandboxed(function, file, *arguments, timeout=timeout, niceness=NICENESS)
        except (SandboxError, DecodeError) as error:
            result.errors.append(f"{function.__name__}: {error}")
            return None
        result.paths |= {name: directory / name for name in names if (directory / name).exists()}
        return value

    if kind == "audio":
        result.duration, result.waveform = run_step([], previews.compute_waveform) or (None, [])
    elif kind != "other":
        write_thumbnails = images.write_thumbnails if kind == "image" else previews.write_poster
        result.size = run_step(list(images.THUMBNAIL_SIDES), write_thumbnails, directory)
    if inspection.shareable:
        result.copy_media_type = (
            run_step(["clean_copy"], images.write_clean_copy, copy_path, metadata)
            if kind == "image"
            else run_step(
                ["clean_copy"], remuxing.write_clean_copy, copy_path, media_type, metadata
            )
        ) or ""
    if kind in ("audio", "video"):
        has_copy = bool(result.copy_media_type)
        run_step(["preview"], previews.write_preview, directory / "preview", media_type, has_copy)
    return result
