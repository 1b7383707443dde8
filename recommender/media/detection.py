"""Detecting a file's media type from its first bytes. No decoder is loaded."""

import re
from pathlib import PurePath
from typing import IO, Literal

import filetype

type Kind = Literal["audio", "image", "video", "other"]

UNKNOWN_TYPE = "application/octet-stream"
PDF_TYPE = "application/pdf"
XMP_TYPE = "application/rdf+xml"
RAW_TYPES = ("image/x-raw", "image/x-adobe-dng", "image/x-canon-cr2", "image/x-canon-cr3")
HEADER_SIZE = 8192

# Formats that `filetype` lacks, or detects in only some of their variants. The first match wins.
_SIGNATURES = {
    "audio/ac3": rb"\x0b\x77...[\x20-\x87]",
    "audio/aiff": rb"FORM....AIF[FC]",
    "audio/amr": rb"#!AMR",
    "audio/basic": rb"\.snd\0",
    "audio/flac": rb"fLaC",
    "audio/wav": rb"(RIFF|RIFX|RF64|BW64)....WAVE",
    "audio/x-ape": rb"MAC .\x0f",
    "audio/x-caf": rb"caff\0",
    "audio/x-w64": rb"riff\x2e\x91\xcf\x11",
    "audio/x-wavpack": rb"wvpk",
    "image/avif": rb"....ftyp(....){0,8}?avi[fs]",
    "image/heic": rb"....ftyp(....){0,8}?hei[cx]",
    "image/heif": rb"....ftyp(....){0,8}?(mif[12]|msf1)",
    "image/jxl": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "image/tiff": rb"II[*+]\0(?!....CR)|MM\0[*+]",
    "image/x-canon-cr3": rb"....ftypcrx ",
    "image/x-raw": rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|FOVb|\0MRM|II....HEAPCCDR",
    "video/3gpp": rb"....ftyp3gp",
    "video/3gpp2": rb"....ftyp3g2",
    "video/quicktime": rb"....(ftypqt|moov|mdat)|\0...(wide|free|skip|pnot)",
    "video/mp4": rb"....ftyp",
    "video/mp2t": rb"(G.{187}){4}|(....G.{187}){4}",
    "video/mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",
    "video/webm": rb"\x1a\x45\xdf\xa3.{0,60}webm",
    "video/x-matroska": rb"\x1a\x45\xdf\xa3",
}
# Camera raw files that have a TIFF header. Their first directory is only a small thumbnail.
_RAW_EXTENSION = re.compile(r"\.(3fr|arw|dcr|erf|fff|iiq|kdc|mef|mos|nef|nrw|pef|rwl|sr[2fw])")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_MARKUP_START = re.compile(rb"(\xef\xbb\xbf)?\s*<")


def detect_media_type(file: IO[bytes], name: str = "") -> str:
    """Return the media type of `file`. `name` counts only where the header cannot decide."""
    header = _read_header(file)
    extension = PurePath(name).suffix.lower()
    media_type = _match_signature(header)
    if media_type == "image/tiff" and extension == ".dng":
        return "image/x-adobe-dng"
    if media_type == "image/tiff" and _RAW_EXTENSION.fullmatch(extension):
        return "image/x-raw"
    if extension == ".xmp" and not media_type:
        return XMP_TYPE
    # MPEG audio has no file header, and may start in the middle of a frame.
    if extension in (".mp3", ".mp2") and not media_type and not is_markup(file):
        return "audio/mpeg"
    return media_type or UNKNOWN_TYPE


def get_kind(media_type: str) -> Kind:
    kinds: tuple[Kind, ...] = ("audio", "image", "video")
    return next((kind for kind in kinds if media_type.startswith(f"{kind}/")), "other")


def is_markup(file: IO[bytes]) -> bool:
    return bool(_MARKUP_START.match(_read_header(file)))


def _read_header(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(HEADER_SIZE)


def _match_signature(header: bytes) -> str | None:
    if not _CONTROL_BYTE.search(header):  # Plain text may begin with "BM" or "ID3".
        return PDF_TYPE if header.startswith(b"%PDF") else None
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            return media_type
    guessed_type: str | None = filetype.guess_mime(header)
    return guessed_type
