"""Selecting the part of the log that a dashboard, an export or a replay reads."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import Q, QuerySet

from tagsite.catalog.models import Collection
from tagsite.research.models import DailyRollup, Experiment, Tagging


def to_utc_date(timestamp: datetime) -> date:
    return timestamp.astimezone(UTC).date()


def to_utc_midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


@dataclass(frozen=True, kw_only=True)
class LogFilter:
    """A tagging belongs to the UTC day on which it started. `since` and `until` are inclusive."""

    collection: Collection | None = None
    experiment: Experiment | None = None
    since: date | None = None
    until: date | None = None
    staff: bool = True
    simulated: bool = True

    def filter_taggings(self) -> QuerySet[Tagging]:
        """Apply all but `flag_condition`, so that the taggings it excludes can be counted."""
        return Tagging.objects.filter(
            self._scope_condition, self.build_date_condition("started_at")
        )

    def filter_rollups(self) -> QuerySet[DailyRollup]:
        date_condition = _build_condition(day__gte=self.since, day__lte=self.until)
        return DailyRollup.objects.filter(self._scope_condition, date_condition)

    def build_date_condition(self, field: str) -> Q:
        start = self.since and to_utc_midnight(self.since)
        end = self.until and datetime.combine(self.until, time.max, UTC)
        return _build_condition(**{f"{field}__gte": start, f"{field}__lte": end})

    @property
    def flag_condition(self) -> Q:
        """The `staff` and `simulated` filters, for taggings or rollups."""
        return (Q() if self.staff else Q(is_staff=False)) & (
            Q() if self.simulated else Q(is_simulated=False)
        )

    def get_exclusion_reason(
        self, is_readable: bool, is_simulated: bool, is_staff: bool
    ) -> str | None:
        if not is_readable:
            return "private"
        if is_simulated and not self.simulated:
            return "simulated"
        return "staff" if is_staff and not self.staff else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "collection": self.collection and self.collection.slug,
            "experiment": self.experiment and self.experiment.slug,
            "since": self.since and self.since.isoformat(),
            "until": self.until and self.until.isoformat(),
            "staff": self.staff,
            "simulated": self.simulated,
        }

    @property
    def _scope_condition(self) -> Q:
        return _build_condition(collection=self.collection, experiment=self.experiment)


def _build_condition(**lookups: Any) -> Q:
    """Combine the `lookups` whose value is not None."""
    return Q(**{lookup: value for lookup, value in lookups.items() if value is not None})
