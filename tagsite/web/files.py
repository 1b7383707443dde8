"""Sending stored files: in ranges, and never as active content."""

import re
from collections.abc import Iterator
from typing import IO, Any

from django.core.files import File
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

_BLOCK_SIZE = 256 * 2**10
_SINGLE_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)
# Controls, path separators, and the marks that make "gpj.exe" read as "exe.jpg".
_UNSAFE_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f/\\\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A browser's own player fetches the file again, which it cannot do from an opaque origin.
_POLICY = (
    "default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'; "
    "sandbox allow-same-origin"
)


def file_response(
    request: HttpRequest,
    *,
    file: File[Any],
    size: int,
    name: str,
    media_type: str,
    inline: bool,
) -> HttpResponseBase:
    """Answer a GET or HEAD for `file`. The caller has checked permission."""
    requested_range = _parse_range(request, size)
    byte_range = range(size) if requested_range is None else requested_range
    response: HttpResponseBase
    if request.method == "HEAD" or not byte_range:
        file.close()
        response = HttpResponse()
    else:
        response = StreamingHttpResponse(_Body(file.open("rb"), byte_range))
    if requested_range:
        response.status_code = 206
        response["Content-Range"] = (
            f"bytes {requested_range.start}-{requested_range.stop - 1}/{size}"
        )
    elif requested_range is not None:
        response.status_code = 416
        response["Content-Range"] = f"bytes */{size}"
    safe_name = _UNSAFE_IN_NAMES.sub("_", name) or "file"
    response["Content-Disposition"] = content_disposition_header(not inline, safe_name) or ""
    response["Content-Type"] = media_type if inline else "application/octet-stream"
    response["Content-Length"] = len(byte_range)
    response["Accept-Ranges"] = "bytes"
    response["X-Content-Type-Options"] = "nosniff"
    response["Content-Security-Policy"] = _POLICY
    response["Cache-Control"] = "private, no-cache"
    return response


def _parse_range(request: HttpRequest, size: int) -> range | None:
    """Return the requested range: empty if it is unsatisfiable, None for the whole file."""
    match = _SINGLE_RANGE.fullmatch(request.headers.get("Range", ""))
    # No validator is sent, so none in If-Range can match.
    if not match or not any(match.groups()) or "If-Range" in request.headers:
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None


class _Body:
    """Not a generator, whose clean-up is skipped if the client leaves before the first block."""

    def __init__(self, file: IO[bytes], byte_range: range) -> None:
        self._file = file
        self._byte_range = byte_range
        self.close = file.close

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(self._byte_range.start)
        remaining = len(self._byte_range)
        while remaining and (block := self._file.read(min(remaining, _BLOCK_SIZE))):
            remaining -= len(block)
            yield block
