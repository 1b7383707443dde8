"""Receiving a multipart body, and refusing it as early as the quota or the disk requires."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.storage import FileSystemStorage, storages
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.core.files.uploadhandler import (
    FileUploadHandler,
    StopUpload,
    TemporaryFileUploadHandler,
)
from django.http import HttpRequest
from django.utils.translation import gettext as _

from tagsite.catalog import quotas
from tagsite.catalog.models import Upload

MULTIPART_OVERHEAD = 2**16
CHECK_INTERVAL_BYTES = 4 * 2**20


class AccountSpoolFile(TemporaryUploadedFile):
    """A temporary file whose name starts with `prefix`, so that it can be counted."""

    def __init__(self, prefix: str, name: str, content_type: str) -> None:
        file = tempfile.NamedTemporaryFile(  # noqa: SIM115
            prefix=prefix, suffix=".upload", dir=settings.FILE_UPLOAD_TEMP_DIR
        )
        UploadedFile.__init__(self, file, name, content_type, 0)


class LimitedUploadHandler(TemporaryFileUploadHandler):
    """Spools an authenticated client's file, which counts against the quota if `is_stored`."""

    request: HttpRequest

    def __init__(
        self, request: HttpRequest, *, is_stored: bool, is_staff_only: bool = False
    ) -> None:
        super().__init__(request)
        self._is_stored = is_stored
        self._is_staff_only = is_staff_only
        self._spool_directory = Path(settings.FILE_UPLOAD_TEMP_DIR or tempfile.gettempdir())
        self._quota_bytes: int | None = None
        self._next_check_offset = CHECK_INTERVAL_BYTES

    def new_file(
        self, field_name: str, file_name: str, content_type: str, *args: Any, **kwargs: Any
    ) -> None:
        account_id = self.request.user.pk
        # DRF sets `auth`. The only view that takes a file with a key does not store it.
        if account_id is None and (self._is_stored or not getattr(self.request, "auth", None)):
            raise StopUpload(connection_reset=True)
        if self._is_staff_only and not self.request.user.is_staff:
            raise StopUpload(connection_reset=True)
        body_size = int(self.request.META["CONTENT_LENGTH"])
        quotas.check_free_space(self._spool_directory, body_size)
        if self._is_stored and account_id:
            self._check_quota(account_id, file_name, body_size)
            _check_storage_space(body_size)
        FileUploadHandler.new_file(self, field_name, file_name, content_type, *args, **kwargs)
        self._prefix = f"account-{account_id}-"
        self.file = AccountSpoolFile(self._prefix, file_name, content_type)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        # Concurrent uploads all pass the check in `new_file`, so it is repeated as they grow.
        quotas.check_free_space(self._spool_directory, len(raw_data))
        if start >= self._next_check_offset:
            self._next_check_offset += CHECK_INTERVAL_BYTES
            self._check_spooled_size()
        super().receive_data_chunk(raw_data, start)

    def file_complete(self, file_size: int) -> UploadedFile[Any] | None:
        if self._is_stored:
            # Within one file system, storing a spooled file only renames it.
            directory = _get_storage_directory()
            if directory and directory.stat().st_dev != self._spool_directory.stat().st_dev:
                quotas.check_free_space(directory, file_size)
        return super().file_complete(file_size)

    def _check_quota(self, account_id: int, file_name: str, body_size: int) -> None:
        """Refuse a file that cannot fit. `quotas.enforce_quota` makes the exact check."""
        usage = quotas.get_usage(account_id)
        min_size = body_size - MULTIPART_OVERHEAD
        # A retry of a stored upload needs no room, and its `upload_id` may follow the file.
        may_be_retry = Upload.objects.filter(
            resource__owner__account=account_id, name=file_name, size__range=(min_size, body_size)
        ).exists()
        if not may_be_retry:
            usage.check_fits(min_size)
        self._quota_bytes = max(usage.quota_bytes, body_size)

    def _check_spooled_size(self) -> None:
        """Keep one account's unfinished uploads from filling the disk."""
        spooled_bytes = 0
        for path in self._spool_directory.glob(f"{self._prefix}*"):
            with suppress(FileNotFoundError):
                spooled_bytes += path.stat().st_size
        if self._quota_bytes is not None and spooled_bytes > self._quota_bytes:
            message = _(
                "Your unfinished uploads need more space than you have. Send fewer at once."
            )
            raise ValidationError({"file": ValidationError(message, code="quota_exceeded")})


def _get_storage_directory() -> Path | None:
    """Return the storage's directory, or its nearest existing parent. A bucket has none."""
    storage = storages["default"]
    if not isinstance(storage, FileSystemStorage):
        return None
    directory = Path(storage.location)
    return next(path for path in (directory, *directory.parents) if path.exists())


def _check_storage_space(size: int) -> None:
    if directory := _get_storage_directory():
        quotas.check_free_space(directory, size)
