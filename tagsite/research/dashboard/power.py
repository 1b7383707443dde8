"""Estimating from the log what difference a planned experiment could detect."""

import math
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import F, Max, Min

from tagsite.research import statistics
from tagsite.research.dashboard import aggregation
from tagsite.research.filters import LogFilter
from tagsite.research.measures import METRICS
from tagsite.research.models import Experiment

MIN_TAGGERS = 5


class PowerEstimate(NamedTuple):
    """The log of the days from `since` to `until` stands in for the experiment's."""

    since: date
    until: date
    is_log_shorter: bool
    tagger_count: int
    baseline: float  # the primary metric's value if the arms do not differ
    difference: float  # from `baseline`, found with statistics.TARGET_POWER


def estimate_power(experiment: Experiment) -> PowerEstimate | None:
    """Use the latest logged period of the planned length. Return None if it has too little data."""
    log_filter = LogFilter(collection=experiment.collection, staff=False)
    rollups = log_filter.filter_rollups().filter(log_filter.flag_condition, is_readable=True)
    first_day, last_day = rollups.aggregate(first=Min("day"), last=Max("day")).values()
    if last_day is None:
        return None
    day_count = max(round((experiment.ends_at - experiment.starts_at) / timedelta(days=1)), 1)
    since = last_day - timedelta(days=day_count - 1)
    # An interleaving experiment credits each accepted tag to one arm.
    metric = METRICS["tag_accepted" if experiment.is_interleaving else experiment.primary_measure]
    [totals] = aggregation.sum_by_tagger(
        rollups.filter(day__gte=since), [F("collection")], [metric.numerator, metric.denominator]
    ).values()
    sample = totals.get_sample(metric)
    weights = [arm.weight for arm in experiment.arms.all()]
    if sample.size < MIN_TAGGERS or len(weights) < 2 or not sample.numerators.any():
        return None
    if experiment.is_interleaving:
        baseline, difference = 0.5, statistics.compute_detectable_preference(sample.numerators)
    else:
        baseline = sample.ratio
        difference = statistics.compute_detectable_difference(sample, weights)
    if math.isclose(difference, 0, abs_tol=statistics.EPSILON):
        return None
    return PowerEstimate(
        max(since, first_day), last_day, since < first_day, sample.size, baseline, difference
    )
