"""The part of inspection that opens a file with a decoder. It runs in the sandbox."""

import io
import struct
from dataclasses import replace
from typing import IO

import av
from av.container import InputContainer
from PIL import Image, UnidentifiedImageError

from recommender.errors import DecodeError
from recommender.media import decoding
from recommender.media.detection import RAW_TYPES, get_kind
from recommender.media.extraction import extract_metadata
from tagsite.catalog.media import images, remuxing
from tagsite.catalog.media.inspection import Inspection, ProbeResult

# A larger image is not decoded until derivation, unless it is a JPEG, which decodes scaled down.
MAX_VERIFIED_PIXELS = 64_000_000
# A file that ends before this fraction of its declared length is truncated.
MIN_COMPLETE_FRACTION = 0.9

# Every valid file of these types opens. Other types may use a codec that is not installed.
_DECODABLE_TYPES = (
    *("image/jpeg", "image/png", "image/apng", "image/gif", "image/webp"),
    *("audio/aac", "audio/aiff", "audio/flac", "audio/mpeg", "audio/ogg", "audio/wav"),
    *("video/3gpp", "video/3gpp2", "video/mp4", "video/quicktime", "video/webm"),
    *("video/x-matroska", "video/x-ms-wmv", "video/x-msvideo"),
)
# The detected type -> the type of a file without a video stream.
_AUDIO_TYPES = {
    "video/3gpp": "audio/mp4",
    "video/3gpp2": "audio/mp4",
    "video/mp4": "audio/mp4",
    "video/quicktime": "audio/mp4",
    "video/webm": "audio/webm",
    "video/x-matroska": "audio/x-matroska",
    "video/x-ms-wmv": "audio/x-ms-wma",
}
# A recorder that cannot seek back declares a length near 2 or 4 GB.
_UNKNOWN_LENGTH = 0x7F000000

Image.init()  # Import the plugins once, before the server forks.


def probe_file(file: IO[bytes], media_type: str) -> ProbeResult:
    """Raises `DecodeError` if `file` is corrupt or truncated."""
    kind = get_kind(media_type)
    try:
        _check_declared_size(file)
        if kind == "image" and media_type not in RAW_TYPES:
            return _probe_image(file, media_type)
        if kind in ("audio", "video"):
            with decoding.open_container(file) as container:
                return _probe_container(file, container, media_type)
    except Image.DecompressionBombError:
        return "too_many_pixels"
    except MemoryError, DecodeError:
        raise
    except Exception as error:  # Each decoder has its own types.
        # Pillow does not recognize a complete JPEG file with 12-bit samples.
        is_rare_jpeg = isinstance(error, UnidentifiedImageError) and _has_jpeg_trailer(file)
        if media_type in _DECODABLE_TYPES and not is_rare_jpeg:
            raise DecodeError(str(error)) from error
    return Inspection(media_type, extract_metadata(file, media_type))


def _has_jpeg_trailer(file: IO[bytes]) -> bool:
    file.seek(-2, io.SEEK_END)
    return file.read() == b"\xff\xd9"


def _check_declared_size(file: IO[bytes]) -> None:
    """FFmpeg plays what is left of a truncated RIFF or IFF file, and reports nothing."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    header = file.read(28).ljust(28, b"\0")
    layouts = {b"RIFF": "<4xI", b"RIFX": ">4xI", b"FORM": ">4xI", b"RF64": "<20xQ"}
    if layout := layouts.get(header[:4]):
        (declared_size,) = struct.unpack_from(layout, header)
        if size / MIN_COMPLETE_FRACTION < declared_size < _UNKNOWN_LENGTH:
            raise DecodeError(f"The header declares {declared_size} bytes; the file has {size}.")


def _probe_image(file: IO[bytes], media_type: str) -> ProbeResult:
    image = Image.open(file, formats=decoding.IMAGE_FORMATS)
    if image.width * image.height > decoding.MAX_PIXELS:
        return "too_many_pixels"
    stored_size = image.size
    image.draft("L", (1, 1))
    if media_type in _DECODABLE_TYPES and image.width * image.height <= MAX_VERIFIED_PIXELS:
        image.load()
    metadata = extract_metadata(file, media_type, image)
    width, height = images.get_upright_size(image, stored_size)
    return Inspection(media_type, metadata, shareable=True, width=width, height=height)


def _probe_container(file: IO[bytes], container: InputContainer, media_type: str) -> Inspection:
    has_video = bool(decoding.get_video_streams(container))
    if not has_video and not container.streams.audio:
        raise EOFError("The file has no audio or video stream.")
    if has_video:
        media_type = media_type.replace("audio/", "video/")
    elif container.format.name in ("flac", "aac"):  # An ID3 tag may precede either.
        media_type = f"audio/{container.format.name}"
    else:
        media_type = _AUDIO_TYPES.get(media_type, media_type)
    inspection = Inspection(
        media_type,
        extract_metadata(file, media_type, container),
        shareable=remuxing.can_remux(container, media_type),
    )
    _check_complete(container)
    if container.duration and container.duration > 0:
        return replace(inspection, duration=container.duration / av.time_base)
    return inspection


def _check_complete(container: InputContainer) -> None:
    """Raise if the packets end well before the duration that the header declares."""
    format_name = container.format.name.split(",")[0]
    if format_name == "mp3" and not container.streams.audio[0].sample_rate:
        raise DecodeError("The file has no MPEG audio frame.")
    if format_name == "mov":
        indexes = (stream.index_entries for stream in container.streams)
        end = max((index[-1].pos + index[-1].size for index in indexes if len(index)), default=0)
        if end > (container.size or end):
            raise DecodeError(f"The last sample ends at byte {end}, past the end of the file.")
    is_declared = container.duration_estimation_method == "stream" and container.duration
    if format_name not in ("flac", "matroska", "mp3") or not is_declared:
        return
    min_end = (container.duration or 0) / av.time_base * MIN_COMPLETE_FRACTION - 0.2
    try:
        container.seek(int(max(min_end, 0) * av.time_base))
    except av.FFmpegError:
        container.seek(0)
    for packet in container.demux():
        if (
            packet.pts is not None
            and (packet.pts + (packet.duration or 0)) * packet.time_base >= min_end
        ):
            return
    raise DecodeError(f"No packet reaches {min_end:.1f} seconds.")
