"""Finding media files and their XMP sidecars in a directory, and writing sidecars."""

import os
import shutil
import unicodedata
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from recommender.errors import ReadError
from recommender.media import xmp
from recommender.media.detection import detect_media_type, get_kind

# A NAS keeps thumbnails and deleted files in these.
_SYSTEM_DIRECTORIES = ("@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX")


def list_media_files(directory: str | os.PathLike[str]) -> list[Path]:
    """Return the images, audio and video under `directory`, sorted, without hidden files."""
    return sorted(filter(_is_media_file, _iter_files(Path(directory))))


def is_sidecar_name(sidecar_name: str, file_name: str) -> bool:
    """Return whether `sidecar_name` is `IMG_1.jpg.xmp` or `IMG_1.xmp` for `IMG_1.jpg`."""
    sidecar_name, file_name = (
        unicodedata.normalize("NFC", name).casefold() for name in (sidecar_name, file_name)
    )
    return sidecar_name in (f"{file_name}.xmp", f"{PurePath(file_name).stem}.xmp")


def find_sidecar(path: Path) -> Path | None:
    """Return the existing sidecar of `path`, preferring `IMG_1.jpg.xmp` to `IMG_1.xmp`."""
    names = (f"{stem}.{suffix}" for stem in (path.name, path.stem) for suffix in ("xmp", "XMP"))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def update_sidecar(path: Path, *, keywords: Sequence[str]) -> Path:
    """Add `keywords` to the sidecar of `path`, atomically, and return the sidecar's path.

    A new sidecar is named `IMG_1.jpg.xmp`. Raises `ReadError` if an existing one is not XMP.
    """
    sidecar = find_sidecar(path) or path.with_name(f"{path.name}.xmp")
    target = sidecar.resolve()
    packet = (target.read_bytes() if target.exists() else b"") or xmp.EMPTY_PACKET
    try:
        packet = xmp.update_packet(packet, keywords=keywords)
    except ReadError as error:
        raise ReadError(f"{sidecar}: {error}") from None
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary_path.open("xb") as file:
            file.write(packet)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
    return sidecar


def _iter_files(directory: Path) -> Iterator[Path]:
    def is_visible(name: str) -> bool:
        return not name.startswith(".") and name not in _SYSTEM_DIRECTORIES

    def raise_error(error: OSError) -> None:
        raise ReadError(f"{error.filename}: The directory cannot be read: {error.strerror}.")

    for parent, directory_names, file_names in directory.walk(on_error=raise_error):
        directory_names[:] = filter(is_visible, directory_names)
        yield from filter(Path.is_file, map(parent.joinpath, filter(is_visible, file_names)))


def _is_media_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return get_kind(detect_media_type(file, path.name)) != "other"
    except OSError as error:
        raise ReadError(f"{path}: The file cannot be read: {error.strerror}.") from None
