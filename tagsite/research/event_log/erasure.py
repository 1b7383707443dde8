"""Deleting from the log, which happens only on opt-out and when the retention period ends."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tagsite.catalog.models import Tagger
from tagsite.core import locks
from tagsite.research.filters import to_utc_date, to_utc_midnight
from tagsite.research.models import DailyRollup, Tagging

BATCH_SIZE = 2_000


def lock_rollups() -> None:
    """Lock until the transaction ends, so that a refresh cannot restore erased counts."""
    locks.acquire_transaction_lock("tagsite summaries")


@transaction.atomic
def erase_taggers(taggers: QuerySet[Tagger]) -> None:
    """Delete the taggings and rollups of `taggers`."""
    _delete_in_batches(
        Tagging.objects.filter(tagger__in=taggers), DailyRollup.objects.filter(tagger__in=taggers)
    )


def apply_retention() -> None:
    """Delete the UTC days that lie wholly outside LOG_RETENTION_DAYS, if it is set."""
    if (retention_days := settings.LOG_RETENTION_DAYS) is None:
        return
    first_day = to_utc_date(timezone.now()) - timedelta(days=retention_days)
    _delete_in_batches(
        Tagging.objects.filter(started_at__lt=to_utc_midnight(first_day)),
        DailyRollup.objects.filter(day__lt=first_day),
    )


def _delete_in_batches(taggings: QuerySet[Tagging], rollups: QuerySet[DailyRollup]) -> None:
    while True:
        with transaction.atomic():
            lock_rollups()
            ids = list(taggings.select_for_update().values_list("pk", flat=True)[:BATCH_SIZE])
            if not ids:
                rollups.delete()
                return
            Tagging.objects.filter(pk__in=ids).delete()
