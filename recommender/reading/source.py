"""A file as bytes, text or numbered lines: decompressed and checked against the size limits."""

import codecs
import gzip
import hashlib
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain

import webencodings

from recommender.errors import ReadError
from recommender.reading.report import ReadReport

MAX_LINE_LENGTH = 2_000_000
MAX_COMPRESSION_RATIO = 200
CHUNK_SIZE = 1 << 16
GZIP_READ_SIZE = 1 << 10

ProgressCallback = Callable[[float], None]  # takes a fraction from 0 to 1

_UNDECODABLE = re.compile("[\udc80-\udcff]")


class Source:
    """`first_bytes`, `first_text` and `head` are for format detection.

    A format then consumes one of `byte_chunks`, `text_chunks` and `lines`, once.
    """

    def __init__(
        self,
        file: io.BufferedReader | io.BufferedRandom,
        report: ReadReport,
        encoding: str,
        progress: ProgressCallback | None,
    ) -> None:
        self.report = report
        self.encoding = encoding
        self.line_count = 0  # decoded so far, including those that `lines` has not yielded yet
        self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self._file, self.file_size, self._progress = file, file.tell(), progress
        with self._translate_errors():
            stream = _open_decompressed(file)
            self.is_gzipped = stream is not file
            self.first_bytes = stream.read(CHUNK_SIZE)
            stream.seek(0)
        self.byte_chunks = self._iter_byte_chunks(stream)

    @cached_property
    def first_text(self) -> str:
        """The start of the text. It is not validated, because the file may be binary."""
        text, _ = webencodings.decode(self.first_bytes, self._get_codec(), errors="replace")
        return str(text).lstrip("\ufeff")

    @cached_property
    def text_chunks(self) -> Iterator[str]:
        return self._iter_text_chunks()

    @cached_property
    def head(self) -> list[str]:
        """The first lines. This consumes `text_chunks`, but not `lines`."""
        # Two blocks, because an unterminated last line is a block of its own.
        head = [*next(self._blocks, [""]), *next(self._blocks, [])]
        head[0] = head[0].lstrip("\ufeff")
        if "\0" in head[0]:
            raise self._make_encoding_error(1)
        return head

    @cached_property
    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(chain(self.head, chain.from_iterable(self._blocks)), 1)

    @property
    def first_line(self) -> str:
        """The first line that is not blank, or an empty string."""
        return next(filter(str.strip, self.head), "")

    @cached_property
    def _blocks(self) -> Iterator[list[str]]:
        return self._iter_blocks()

    def _get_codec(self) -> webencodings.Encoding:
        return webencodings.Encoding(self.encoding, codecs.lookup(self.encoding))

    def _iter_byte_chunks(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        with self._translate_errors():
            while chunk := stream.read(CHUNK_SIZE):
                validate_expansion(stream.tell(), self._file.tell(), self.report)
                if self._progress:
                    self._progress(min(self._file.tell() / self.file_size, 1))
                yield chunk

    def _iter_text_chunks(self) -> Iterator[str]:
        """Yield the decoded text, with universal newlines."""
        newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
        line_number = 1
        with self._translate_errors():
            # With surrogateescape, the line of an undecodable byte can be reported.
            chunks, used_encoding = webencodings.iter_decode(
                self.byte_chunks, self._get_codec(), errors="surrogateescape"
            )
            self.encoding = used_encoding.name
            for text in map(newline_decoder.decode, chunks):
                if not text.isascii() and (match := _UNDECODABLE.search(text)):
                    raise self._make_encoding_error(
                        line_number + text.count("\n", 0, match.start())
                    )
                line_number += text.count("\n")
                yield text
        yield newline_decoder.decode("", final=True)

    def _iter_blocks(self) -> Iterator[list[str]]:
        """Yield the lines that each chunk completes."""
        partial_line = ""
        for text in self.text_chunks:
            lines = (partial_line + text).split("\n")
            if len(lines[0]) > MAX_LINE_LENGTH:
                message = f"The line is longer than the limit of {MAX_LINE_LENGTH:,} characters."
                raise self.report.make_error(message, self.line_count + 1)
            partial_line = lines.pop()
            self.line_count += len(lines)
            if lines:
                yield lines
        if partial_line:
            self.line_count += 1
            yield [partial_line]

    def _make_encoding_error(self, line_number: int | None) -> ReadError:
        self.report.position_label = "line"  # The decoder counts lines in every format.
        return self.report.make_error(
            f"This is not {self.encoding.upper()} text. "
            "Name its encoding with --encoding, "
            "such as cp1252 for a file from Excel on Windows, mac-roman or utf-16-le. "
            "If it is a database, export it as CSV. If it is an archive, unpack it.",
            line_number,
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._make_encoding_error(None) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            message = f"The gzip file is corrupt or truncated ({error})."
            raise self.report.make_error(message) from None


def validate_expansion(size: int, compressed_size: int, report: ReadReport) -> None:
    if size > max(MAX_COMPRESSION_RATIO * compressed_size, MAX_LINE_LENGTH):
        raise report.make_error(
            f"The file expands more than {MAX_COMPRESSION_RATIO} times, which is the limit. "
            "If you trust it, unpack it first, or save a workbook as CSV."
        )


class _ShortReader:
    """Limits gzip's read-ahead, so that the file's position tells how much it has consumed."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file

    def read(self, size: int, /) -> bytes:
        return self._file.read(min(size, GZIP_READ_SIZE))

    def seek(self, offset: int, /) -> int:
        return self._file.seek(offset)


def _open_decompressed(file: io.BufferedIOBase) -> io.BufferedIOBase:
    """Return a stream that decompresses `file` from its start, or `file` if it is not gzipped."""
    file.seek(0)
    stream = gzip.GzipFile(fileobj=_ShortReader(file), mode="rb")
    try:
        stream.peek(1)
    except gzip.BadGzipFile:
        file.seek(0)
        return file
    return stream


@contextmanager
def open_source(
    report: ReadReport, encoding: str, progress: ProgressCallback | None = None
) -> Iterator[Source]:
    """Open `report.path`. A byte order mark overrides `encoding`."""
    try:
        with ExitStack() as stack:
            file: io.BufferedReader | io.BufferedRandom = stack.enter_context(
                report.path.open("rb")
            )
            if not file.seekable():  # A pipe can be read only once, and hashing is a second pass.
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            yield Source(file, report, encoding, progress)
    except OSError as error:
        raise report.make_error(f"The file cannot be read: {error.strerror or error}.") from None
