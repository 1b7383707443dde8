"""Limits on stored bytes: a quota for each account, and a reserve of free disk space."""

import errno
import shutil
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import F, Q, Sum
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from tagsite.catalog.models import StorageQuota, Upload
from tagsite.core import locks

# Exceeds PostgreSQL's `max_wal_size` of 4 GB. A small disk reserves a fraction instead.
MAX_RESERVE_BYTES = 5 * 2**30
RESERVE_FRACTION = 0.1


class StorageUsage(NamedTuple):
    used_bytes: int
    quota_bytes: int

    def check_fits(self, size: int) -> None:
        """Raise `ValidationError` if `size` more bytes would exceed the quota."""
        if self.used_bytes + size > self.quota_bytes:
            message = _(
                "There is no room for this file: you have used %(used)s of your %(quota)s. "
                "Delete some uploads, or ask an admin for more space."
            ) % {"used": filesizeformat(self.used_bytes), "quota": filesizeformat(self.quota_bytes)}
            raise ValidationError({"file": ValidationError(message, code="quota_exceeded")})


def get_usage(account_id: int) -> StorageUsage:
    """Return the total size of the account's original files, drafts included, and its quota."""
    uploads = Upload.objects.filter(resource__owner__account=account_id)
    quotas = StorageQuota.objects.filter(Q(account=account_id) | Q(account=None))
    quota = quotas.order_by(F("account").asc(nulls_last=True)).first() or StorageQuota()
    return StorageUsage(uploads.aggregate(total=Sum("size", default=0))["total"], quota.size)


def enforce_quota(upload: Upload) -> None:
    """Raise `ValidationError` if `upload` exceeds its owner's quota.

    Call it last in the transaction that inserts `upload`. Its lock serializes the account's
    uploads until commit, so each one counts all that were accepted before it.
    """
    owner = upload.resource.owner
    if owner and owner.account_id:
        locks.acquire_transaction_lock("tagsite quota", owner.account_id)
        used_bytes, quota_bytes = get_usage(owner.account_id)
        StorageUsage(used_bytes - upload.size, quota_bytes).check_fits(upload.size)


def check_free_space(directory: Path, size: int) -> None:
    """Raise ENOSPC if writing `size` bytes to `directory` would use the disk's reserve."""
    disk = shutil.disk_usage(directory)
    reserve = min(MAX_RESERVE_BYTES, int(disk.total * RESERVE_FRACTION))
    if disk.free - size < reserve:
        raise OSError(errno.ENOSPC, f"Writing {size} bytes would leave less than {reserve} free")
