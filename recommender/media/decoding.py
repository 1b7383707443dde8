"""Opening media files. Every decoder of the project is reached through this module."""

import io
from contextlib import suppress
from typing import IO, BinaryIO, cast

import av
import pillow_heif
from av.container import InputContainer
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from recommender.media.detection import RAW_TYPES, detect_media_type

MAX_PIXELS = 200_000_000

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = 32 * 2**20  # It also limits XMP packets and colour profiles.

# Pillow's other plugins include EPS, which runs Ghostscript.
IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "JPEG2000", "PSD")
# FFmpeg opens the other files or URLs that a playlist names through protocols. None is allowed.
CONTAINER_OPTIONS = {"protocol_whitelist": "none"}
# LibRaw's `flip` -> EXIF orientation
_RAW_ORIENTATIONS = {3: 3, 5: 8, 6: 6}


def open_image(file: IO[bytes]) -> Image.Image:
    """Read the header only. Raises `PIL.UnidentifiedImageError` if `file` is not an image.

    A camera raw file opens as its embedded preview.
    """
    media_type = detect_media_type(file)
    if media_type in RAW_TYPES or (media_type == "image/tiff" and _may_be_raw(file)):
        with suppress(UnidentifiedImageError):
            return _open_raw_preview(file)
    return Image.open(file, formats=IMAGE_FORMATS)


def _may_be_raw(tiff_file: IO[bytes]) -> bool:
    """In a raw file, the first directory is a thumbnail, or sensor data that Pillow rejects."""
    try:
        tags = Image.open(tiff_file, formats=["TIFF"]).getexif()
    except UnidentifiedImageError:
        return True
    return tags.get(ExifTags.Base.NewSubfileType) == 1 or ExifTags.Base.SubIFDs in tags


def _open_raw_preview(file: IO[bytes]) -> Image.Image:
    """Open the largest preview in a camera raw file, with the orientation of the sensor data."""
    import rawpy

    file.seek(0)
    try:
        with rawpy.imread(cast(BinaryIO, file)) as raw:
            orientation = _RAW_ORIENTATIONS.get(raw.sizes.flip, 1)
            preview = raw.extract_thumb().data
    except rawpy.LibRawError as error:
        raise UnidentifiedImageError(f"LibRaw found no preview: {error}") from error
    if isinstance(preview, bytes):
        image: Image.Image = Image.open(io.BytesIO(preview), formats=["JPEG"])
    else:
        image = Image.fromarray(preview)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image


def decode_rgb(image: Image.Image, min_side: int) -> Image.Image:
    """Return `image` upright, as 8-bit RGB on white.

    A JPEG is decoded at the smallest scale at which both sides have `min_side` pixels.
    """
    image.draft("RGB", (min_side, min_side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # `convert` would clip 16-bit samples instead of scaling them.
        image = image.convert("I").point(lambda sample: sample / 256)
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert("RGB")


def open_container(file: IO[bytes]) -> InputContainer:
    """Open an audio or video file. FFmpeg can read nothing but `file`."""
    file.seek(0)
    return av.open(file, "r", container_options=CONTAINER_OPTIONS)


def get_video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the video streams, without cover art and chapter thumbnails."""
    still_images = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
    return [stream for stream in container.streams.video if not stream.disposition & still_images]
