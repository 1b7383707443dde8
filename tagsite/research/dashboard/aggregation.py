"""Summing the rollups for each tagger, within each arm, method, snapshot or period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from django.db import connection, transaction
from django.db.models import DateField, Expression, F, Func, QuerySet, Sum, Value
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from recommender.structures import Floats, Ints
from tagsite.core import db
from tagsite.research.measures import COUNTS, TOTAL_COUNTS, Metric
from tagsite.research.models import NO_SUGGESTIONS, DailyRollup, Experiment
from tagsite.research.statistics import RatioSample

MAX_GROUPS = 12


class Period(NamedTuple):
    day_count: int
    label: StrOrPromise  # a template for the ISO date of its first day


PERIODS = {
    "day": Period(1, "%s"),
    "week": Period(7, gettext_lazy("week of %s")),
    "month": Period(31, "%.7s"),
    "quarter": Period(92, gettext_lazy("quarter from %.7s")),
    "year": Period(366, "%.4s"),
}


@dataclass(frozen=True, eq=False)
class TaggerTotals:
    """For each count, an array that is parallel to the sorted `tagger_ids`."""

    tagger_ids: Ints
    counts: dict[str, Floats]

    @classmethod
    def from_bytes(cls, data: bytes, count_names: Sequence[str]) -> Self:
        """Read rows of big-endian 64-bit integers: a tagger's id, then each count."""
        rows = np.frombuffer(data, ">i8").reshape(-1, 1 + len(count_names))
        rows = rows[rows[:, 0].argsort()]
        columns = rows[:, 1:].T.astype(np.float64, order="C")
        return cls(rows[:, 0].astype(np.int64), dict(zip(count_names, columns, strict=True)))

    def get_sample(self, metric: Metric) -> RatioSample:
        numerators = self.counts[metric.numerator] * metric.scale
        return RatioSample(self.tagger_ids, numerators, self.counts[metric.denominator])

    def get_total(self, count_name: str) -> int:
        return int(self.counts[count_name].sum())


@dataclass(frozen=True, eq=False)
class Group:
    key: Any
    label: str
    totals: TaggerTotals
    has_suggestions: bool = True


def build_sum(count_name: str) -> Sum:
    return Sum(f"counts__{COUNTS.index(count_name)}", default=0)


@transaction.atomic
def sum_by_tagger(
    rollups: QuerySet[DailyRollup],
    keys: Sequence[Expression | F],
    count_names: Sequence[str] = COUNTS,
) -> dict[tuple[Any, ...], TaggerTotals]:
    """Return the totals for each combination of values of `keys`, in sorted order."""
    key_columns = {f"key_{index}": key for index, key in enumerate(keys)}
    sums = {f"sum_{name}": build_sum(name) for name in count_names}
    per_tagger = rollups.values(tagger_pk=F("tagger"), **key_columns).annotate(**sums)
    query, parameters = per_tagger.query.sql_with_params()
    # Packed into bytes, because creating a Python int for each count would dominate the time.
    packed_row = " || ".join(f"int8send({name})" for name in ["tagger_pk", *sums])
    grouping = ", ".join(key_columns)
    db.set_bulk_planning()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT string_agg({packed_row}, ''), {grouping} FROM ({query}) AS per_tagger"
            f" GROUP BY {grouping} ORDER BY {grouping}",
            parameters,
        )
        return {
            tuple(key): TaggerTotals.from_bytes(data, count_names)
            for data, *key in cursor.fetchall()
        }


def group_by_arm(rollups: QuerySet[DailyRollup], experiment: Experiment) -> list[Group]:
    totals, empty = sum_by_tagger(rollups, [F("arm")]), TaggerTotals.from_bytes(b"", COUNTS)
    if experiment.is_interleaving:
        return [Group(None, _("both arms, interleaved"), totals.get((None,), empty))]
    return [
        Group(arm.pk, arm.label, totals.get((arm.pk,), empty), arm.method != NO_SUGGESTIONS)
        for arm in experiment.arms.all()
    ]


def group_by_method(rollups: QuerySet[DailyRollup]) -> list[Group]:
    """Return the groups by descending number of taggings, with the one without a method last."""
    labels = {"": _("no model, or no list"), NO_SUGGESTIONS: _("no suggestions")}
    groups = [
        Group(method, labels.get(method, method), totals, method != NO_SUGGESTIONS)
        for (method,), totals in sum_by_tagger(rollups, [F("method")]).items()
    ]
    return sorted(groups, key=lambda group: (not group.key, -group.totals.get_total("taggings")))


def group_by_snapshot(rollups: QuerySet[DailyRollup]) -> list[Group]:
    """Return the groups of the latest MAX_GROUPS snapshots."""
    snapshot_ids = rollups.exclude(snapshot_id=None).values_list("snapshot_id", flat=True)
    latest_ids = list(snapshot_ids.distinct().order_by("-snapshot_id")[:MAX_GROUPS])
    if not latest_ids:
        return []
    totals_by_key = sum_by_tagger(
        rollups.filter(snapshot_id__in=latest_ids), [F("snapshot_id"), F("method")], TOTAL_COUNTS
    )
    return [Group(pk, f"{pk} ({method})", totals) for (pk, method), totals in totals_by_key.items()]


def group_by_period(rollups: QuerySet[DailyRollup], span: timedelta) -> list[Group]:
    unit = choose_period_unit(span, MAX_GROUPS)
    totals_by_key = sum_by_tagger(rollups, [build_period_start(unit)], TOTAL_COUNTS)
    label = PERIODS[unit].label
    return [Group(day, label % day.isoformat(), totals) for (day,), totals in totals_by_key.items()]


def choose_period_unit(span: timedelta, max_count: int) -> str:
    """Return the shortest of PERIODS that covers `span` in about `max_count` periods."""
    units = (unit for unit, period in PERIODS.items() if span.days < max_count * period.day_count)
    return next(units, "year")


def build_period_start(unit: str) -> Func:
    template = "date_trunc(%(expressions)s::timestamp)::date"
    return Func(Value(unit), F("day"), template=template, output_field=DateField())
