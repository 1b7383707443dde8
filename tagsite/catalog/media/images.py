"""Clean copies and thumbnails of images. These functions run in the sandbox."""

import io
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, JpegImagePlugin, PngImagePlugin

from recommender.media import decoding, xmp
from recommender.media.metadata import Metadata

# file name -> the maximum side, largest first
THUMBNAIL_SIDES = {"large_thumbnail": 1600, "thumbnail": 640}

# The original's format -> the copy's. Any other format is copied as PNG.
_COPY_FORMATS = {
    **dict.fromkeys(("JPEG", "MPO", "HEIF", "AVIF"), "JPEG"),
    **{name: name for name in ("GIF", "TIFF", "WEBP")},
}
_KEPT_INFO = ("icc_profile", "transparency", "duration")


def get_upright_size(image: Image.Image, stored_size: tuple[int, int]) -> tuple[int, int]:
    # Pillow has already applied a TIFF's orientation to its size.
    is_transposed = image.format != "TIFF" and _get_orientation(image) >= 5
    return (stored_size[1], stored_size[0]) if is_transposed else stored_size


def _get_orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Corrupt EXIF means no orientation.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in range(1, 9):
            return int(orientation or 1)
    return 1


def write_thumbnails(file: IO[bytes], directory: Path) -> tuple[int, int]:
    """Write both thumbnails of an image file, and return its upright size."""
    image = decoding.open_image(file)
    size = get_upright_size(image, image.size)
    scale = max(THUMBNAIL_SIDES.values()) / max(size)
    image.draft(None, (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
    _rotate_upright(image)
    save_thumbnails(image, directory)
    return size


def save_thumbnails(image: Image.Image, directory: Path) -> None:
    """Save `image` in each size, as WebP in sRGB without metadata."""
    profile = image.info.get("icc_profile")
    image = _convert_to_8_bits(image)
    for name, side in THUMBNAIL_SIDES.items():
        # `Image.thumbnail` would round a very thin image's short side to zero.
        if (scale := side / max(image.size)) < 1:
            size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
            image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
        thumbnail = _convert_to_srgb(image, profile)
        thumbnail.info = {}
        thumbnail.save(directory / name, "WEBP", quality=80, method=2)


def write_clean_copy(file: IO[bytes], path: Path, metadata: Metadata) -> str:
    """Encode the pixels, upright, with the colour profile and credits. Return the media type."""
    image = Image.open(file, formats=decoding.IMAGE_FORMATS)
    format_name = _COPY_FORMATS.get(image.format or "", "PNG")
    # The other frames of an MPO, HEIF or PSD file are previews, depth maps or layers.
    has_frames = (
        image.format in ("GIF", "PNG", "TIFF", "WEBP", "AVIF") and getattr(image, "n_frames", 1) > 1
    )
    if format_name == "JPEG" and (has_frames or image.has_transparency_data):
        format_name = "WEBP"
    options = _get_encoder_options(image, format_name) | _encode_credits(metadata, format_name)
    if has_frames:
        first_frame, *frames = (
            _strip_frame(_copy_frame(frame)) for frame in ImageSequence.Iterator(image)
        )
        options |= {"save_all": True, "append_images": frames}
        if format_name != "TIFF":
            options["duration"] = [
                frame.info.get("duration", 100) for frame in (first_frame, *frames)
            ]
    else:
        image.load()
        first_frame = _strip_frame(image)
    if format_name == "PNG" and first_frame.mode in ("CMYK", "LAB", "F"):
        first_frame = _convert_to_srgb(_convert_to_8_bits(first_frame), options.pop("icc_profile"))
        first_frame.info = {}
    first_frame.save(path, format_name, **options)
    return Image.MIME[format_name]


def _copy_frame(frame: Image.Image) -> Image.Image:
    frame.load()
    return frame.copy()


def _strip_frame(frame: Image.Image) -> Image.Image:
    """Return `frame` upright. Encoders would copy metadata from `info` and a TIFF's tags."""
    _rotate_upright(frame)
    if frame.format in ("TIFF", "WEBP"):  # Their plugins read the file's state again.
        frame = frame.copy()
    frame.info = {key: frame.info[key] for key in _KEPT_INFO if key in frame.info}
    return frame


def _rotate_upright(image: Image.Image) -> None:
    image.load()
    # It rotates first, and then fails if corrupt EXIF cannot be serialized again.
    with suppress(ValueError, TypeError, SyntaxError, OSError, ZeroDivisionError, AttributeError):
        ImageOps.exif_transpose(image, in_place=True)


def _get_encoder_options(image: Image.Image, format_name: str) -> dict[str, Any]:
    options: dict[str, Any] = {"icc_profile": image.info.get("icc_profile")}
    if "loop" in image.info:
        options["loop"] = image.info["loop"]
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        is_420 = JpegImagePlugin.get_sampling(image) == 2
        options["subsampling"] = "4:2:0" if is_420 else "4:4:4"
        # On the same block grid, the original's tables lose almost nothing and keep the size.
        is_rotated = _get_orientation(image) != 1
        options |= {"quality": 95} if is_rotated else {"qtables": image.quantization}
    elif format_name in ("JPEG", "WEBP"):
        options["quality"] = 95
    elif format_name == "TIFF":
        options["compression"] = "tiff_adobe_deflate"
    elif format_name == "GIF" and image.has_transparency_data:
        options["disposal"] = 2  # The frames are already composited.
    return options


def _encode_credits(metadata: Metadata, format_name: str) -> dict[str, Any]:
    texts = {
        "dc:title": metadata.title,
        "dc:creator": metadata.artist,
        "dc:rights": metadata.copyright,
        "xmpRights:UsageTerms": metadata.license,
    }
    if not any(texts.values()):
        return {}
    if format_name == "GIF":
        return {"comment": "\n".join(filter(None, texts.values()))}
    packet = xmp.update_packet(properties=texts)
    if format_name == "PNG":
        chunks = PngImagePlugin.PngInfo()
        chunks.add_itxt("XML:com.adobe.xmp", packet.decode())
        return {"pnginfo": chunks}
    return (
        {"tiffinfo": {ExifTags.Base.XMLPacket: packet}}
        if format_name == "TIFF"
        else {"xmp": packet}
    )


def _convert_to_8_bits(image: Image.Image) -> Image.Image:
    """Return `image` in a mode that Pillow resamples smoothly."""
    if image.mode.startswith("I"):  # `convert` would clip 16-bit samples instead of scaling them.
        return image.convert("I").point(lambda sample: sample / 257).convert("L")
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    if image.mode in ("1", "F"):
        return image.convert("L")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def _convert_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile:
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
                or image
            )
    return image.convert(mode)
