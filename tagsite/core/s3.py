"""Uploads and snapshots in an S3-compatible store."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

MAX_RANGE_BYTES = 64 * 2**20


@contextmanager
def _convert_to_os_errors() -> Iterator[None]:
    """Raise boto's errors as `OSError`, so that callers handle S3 and disk failures alike."""
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise ConnectionError(f"The file store is unavailable: {error}") from error


class Bucket(S3Storage):
    client_config = Config(
        connect_timeout=3,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=64,
        # Many compatible stores reject the checksums that Amazon's own has added.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    # Never the type that an uploader claims.
    object_parameters = {"ContentType": "application/octet-stream"}
    _process_id = 0

    @property
    def connection(self) -> Any:
        """The process's S3 resource. A fork cannot share one, and one per thread is too large."""
        if self._process_id != os.getpid():
            self._resource = self._create_session().resource("s3", config=self.client_config)
            self._process_id = os.getpid()
        return self._resource

    @property
    def bucket(self) -> Any:
        return self.connection.Bucket(self.bucket_name)

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        """For reading only. django-storages would download the whole object first."""
        s3_object = self.bucket.Object(self._normalize_name(name))
        return File(_Reader(s3_object, self.size(name)), name)  # type: ignore[arg-type]

    @_convert_to_os_errors()
    def size(self, name: str) -> int:
        try:
            return int(super().size(name))
        except FileNotFoundError:
            # A missing bucket, or a gateway with nothing behind it, answers 404 too.
            self.connection.meta.client.head_bucket(Bucket=self.bucket_name)
            raise

    _save = _convert_to_os_errors()(S3Storage._save)
    delete = _convert_to_os_errors()(S3Storage.delete)
    exists = _convert_to_os_errors()(S3Storage.exists)
    listdir = _convert_to_os_errors()(S3Storage.listdir)
    get_modified_time = _convert_to_os_errors()(S3Storage.get_modified_time)


class _Reader(io.RawIOBase):
    """Reads with HTTP range requests, whose size doubles while access is sequential."""

    def __init__(self, s3_object: Any, size: int) -> None:
        self.size = size
        self._s3_object = s3_object
        self._position = self._window = self._window_end = 0
        self._body: Any = io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position != self._position:
            self._position, self._window, self._window_end = position, 0, 0
        return position

    @_convert_to_os_errors()
    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size or not len(buffer):
            return 0
        if self._position >= self._window_end:
            self._body.close()
            self._window = max(len(buffer), min(2 * self._window, MAX_RANGE_BYTES))
            end = min(self._position + self._window, self.size)
            self._body = self._s3_object.get(Range=f"bytes={self._position}-{end - 1}")["Body"]
            self._window_end = end
        data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._body.close()
        super().close()
