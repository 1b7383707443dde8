"""Encoding CSV and zip files as streams of bytes."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

# A spreadsheet may run a cell that starts with one of these. The apostrophe is the escape
# character, and escaping it too makes the escape reversible.
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
# Some spreadsheets split cells at these, and would find a formula after one.
OTHER_DELIMITERS = ";\t"


def escape_formula(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_PREFIXES) else text


def encode_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    """Return `rows` as CSV lines. The caller applies `escape_formula` to untrusted text."""
    lines: list[str] = []
    # csv.writer quotes a cell that contains any character of `lineterminator`.
    sink = SimpleNamespace(write=lines.append)
    csv.writer(sink, lineterminator=f"\r\n{OTHER_DELIMITERS}").writerows(rows)
    return "".join([line.removesuffix(OTHER_DELIMITERS) for line in lines]).encode()


def stream_zip(members: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """Yield a zip file of `members`, each a name and the chunks of its content."""
    buffer = _UnseekableBuffer()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in members:
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield buffer.drain()
    yield buffer.drain()


class _UnseekableBuffer(io.RawIOBase):
    def __init__(self) -> None:
        self.content = bytearray()

    def write(self, data: Any) -> int:
        self.content += data
        return len(data)

    def drain(self) -> bytes:
        content, self.content = bytes(self.content), bytearray()
        return content
