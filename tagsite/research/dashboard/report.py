"""The dashboard's numbers, computed from the rollups alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import F, Max, Min
from django.utils.translation import gettext as _

from recommender.statistics import SIGNIFICANCE_LEVEL
from tagsite.research import experiments, statistics
from tagsite.research.dashboard import aggregation
from tagsite.research.dashboard.aggregation import Group
from tagsite.research.filters import LogFilter
from tagsite.research.measures import (
    METRICS,
    OUTCOME_METRICS,
    POSITION_COUNTS,
    POSITIONS,
    PREFERENCE,
    Metric,
)
from tagsite.research.models import Experiment, Tagging
from tagsite.research.statistics import Comparison, Estimate, RatioSample

# Stricter than SIGNIFICANCE_LEVEL, because the test is repeated on every page view.
SAMPLE_RATIO_LEVEL = 0.001
MIN_TAGGERS = 10
MAX_PERIODS = 31
MAX_SERIES = 6
# A grouping key that has the same value in every selected rollup.
CONSTANT_KEY = F("is_readable")


class GroupResult(NamedTuple):
    """One metric in one group. `comparison` is with the first group."""

    group: Group
    sample: RatioSample
    estimate: Estimate | None
    comparison: Comparison | None


class Finding(NamedTuple):
    """One arm against the control, on the primary metric."""

    arm: str
    control: str
    comparison: Comparison | None  # its p value is adjusted for the number of arms
    winner: str | None


class Series(NamedTuple):
    label: str
    points: dict[int, Estimate]


@dataclass
class DashboardReport:
    log_filter: LogFilter
    grouping: str

    def __post_init__(self) -> None:
        self.experiment = self.log_filter.experiment
        rollups = self.log_filter.filter_rollups()
        self.rollups = rollups.filter(self.log_filter.flag_condition, is_readable=True)
        self.excluded_counts = Counter[str]()
        self.tagging_count, days = 0, []
        rows = rollups.values_list("is_readable", "is_simulated", "is_staff").annotate(
            count=aggregation.build_sum("taggings"), first_day=Min("day"), last_day=Max("day")
        )
        for *flags, count, first_day, last_day in rows:
            if reason := self.log_filter.get_exclusion_reason(*flags):
                self.excluded_counts[reason] += count
            else:
                self.tagging_count += count
                days += [first_day, last_day]
        self.span = max(days) - min(days) if days else timedelta()

    @cached_property
    def groups(self) -> list[Group]:
        if self.grouping == "arm" and self.experiment:
            return aggregation.group_by_arm(self.rollups, self.experiment)
        if self.grouping == "snapshot":
            return aggregation.group_by_snapshot(self.rollups)
        if self.grouping == "date":
            return aggregation.group_by_period(self.rollups, self.span)
        return aggregation.group_by_method(self.rollups)

    @cached_property
    def pending_count(self) -> int:
        taggings = self.log_filter.filter_taggings()
        return taggings.filter(rollup_state=Tagging.RollupState.PENDING).count()

    @property
    def has_series_per_group(self) -> bool:
        """Charts pool snapshots and dates, which are too many to distinguish."""
        return self.grouping in ("arm", "method")

    def compute_results(self, metric_name: str) -> list[GroupResult]:
        metric, is_randomised = METRICS[metric_name], self.grouping == "arm"
        results: list[GroupResult] = []
        for group in self.groups:
            if group.has_suggestions or metric_name in OUTCOME_METRICS:
                sample, comparison = group.totals.get_sample(metric), None
                if results:
                    comparison = statistics.compare_ratios(
                        results[0].sample, sample, is_randomised=is_randomised
                    )
                estimate = statistics.estimate_ratio(sample, is_share=metric.is_share)
                results.append(GroupResult(group, sample, estimate, comparison))
        return results

    def get_no_result_reason(self) -> str | None:
        """Repeated looks, or a choice of dates, would inflate the false positive rate."""
        if self.experiment is None or self.grouping != "arm":
            return _("These groups were not randomised, so a difference may have other causes.")
        if not self.experiment.has_ended:
            return _("No winner is named before the experiment ends. These figures are interim.")
        if self.log_filter.since or self.log_filter.until:
            return _("No winner is named for chosen dates. Clear them to see the result.")
        if self.pending_count:
            return _("The result appears once the summaries have caught up with the log.")
        return None

    def compute_findings(self) -> list[Finding]:
        if self.experiment is None or self.get_no_result_reason():
            return []
        if self.experiment.is_interleaving:
            return [self._compute_preference_finding(self.experiment)]
        metric = METRICS[self.experiment.primary_measure]
        control, *results = self.compute_results(self.experiment.primary_measure)
        p_values = statistics.apply_holm_correction(
            [result.comparison.p_value if result.comparison else 1 for result in results]
        )
        findings = []
        for result, p_value in zip(results, p_values, strict=True):
            comparison = result.comparison and result.comparison._replace(p_value=p_value)
            winner = None
            if comparison and p_value <= SIGNIFICANCE_LEVEL:
                is_better = (comparison.estimate.value > 0) == metric.is_higher_better
                winner = (result if is_better else control).group.label
            findings.append(Finding(result.group.label, control.group.label, comparison, winner))
        return findings

    def get_warnings(self) -> list[str]:
        warnings = list(self._check_experiment(self.experiment)) if self.experiment else []
        for count_name, message in [
            ("fallbacks", _("Fallbacks, where the requested model could not serve: %s.")),
            ("empty_impressions", _("Empty lists: %s.")),
        ]:
            parts = [
                _("%(count)d of %(lists)d lists in %(group)s")
                % {
                    "count": count,
                    "lists": group.totals.get_total("impressions"),
                    "group": group.label,
                }
                for group in self.groups
                if (count := group.totals.get_total(count_name))
            ]
            if parts:
                warnings.append(message % "; ".join(parts))
        return warnings

    def compute_position_series(self) -> list[Series]:
        """Return the acceptance rate of the entries that were seen, by position."""
        metrics = {
            position: Metric("", f"accepted_at_{position}", f"seen_at_{position}", "")
            for position in POSITIONS
        }
        if self.has_series_per_group:
            sources = [(group.label, group.totals) for group in self.groups[:MAX_SERIES]]
        else:
            pooled = aggregation.sum_by_tagger(self.rollups, [CONSTANT_KEY], POSITION_COUNTS)
            sources = [(_("All"), totals) for totals in pooled.values()]
        return [
            _build_series(label, {x: totals.get_sample(metric) for x, metric in metrics.items()})
            for label, totals in sources
        ]

    def compute_time_series(self, metric_name: str) -> list[Series]:
        """Return the metric by the ordinal of each period's first day."""
        metric = METRICS[metric_name]
        key, labels = CONSTANT_KEY, dict[Any, str]({True: _("All")})
        if self.has_series_per_group:
            key = F(self.grouping)
            labels = {group.key: group.label for group in self.groups[:MAX_SERIES]}
        unit = aggregation.choose_period_unit(self.span, MAX_PERIODS)
        totals_by_key = aggregation.sum_by_tagger(
            self.rollups,
            [key, aggregation.build_period_start(unit)],
            [metric.numerator, metric.denominator],
        )
        samples: dict[Any, dict[int, RatioSample]] = defaultdict(dict)
        for (group_key, day), totals in totals_by_key.items():
            samples[group_key][day.toordinal()] = totals.get_sample(metric)
        return [
            _build_series(label, samples[group_key], is_share=metric.is_share)
            for group_key, label in labels.items()
        ]

    def _compute_preference_finding(self, experiment: Experiment) -> Finding:
        control, arm = (arm.label for arm in experiment.arms.all())
        [(_group, sample, estimate, _comparison)] = self.compute_results(PREFERENCE)
        if estimate is None or sample.size < 2:
            return Finding(arm, control, None, None)
        p_value = statistics.compute_preference_p_value(sample)
        preferred = arm if estimate.value > 0.5 else control
        winner = preferred if p_value <= SIGNIFICANCE_LEVEL else None
        return Finding(arm, control, Comparison(estimate, p_value), winner)

    def _check_experiment(self, experiment: Experiment) -> Iterator[str]:
        if experiment.launched_at:
            if names := ", ".join(map(str, experiments.get_unbuilt_arms(experiment))):
                yield _("Nobody is enrolled while an arm has no model: %s.") % names
            if experiment.stopped_at:
                yield _("It was stopped early. If the figures led to that, p is too small.")
        if self.grouping != "arm" or experiment.is_interleaving:
            return
        sizes = [len(group.totals.tagger_ids) for group in self.groups]
        weights = [arm.weight for arm in experiment.arms.all()]
        if statistics.compute_sample_ratio_p_value(sizes, weights) < SAMPLE_RATIO_LEVEL:
            yield _(
                "The split is unbalanced: %(sizes)s taggers, for weights of %(weights)s. "
                "Find out why before you trust a comparison."
            ) % {"sizes": _format_ratio(sizes), "weights": _format_ratio(weights)}
        if self.tagging_count and min(sizes) < MIN_TAGGERS:
            message = _("An arm has fewer than %d taggers. Tests hold, but intervals are rough.")
            yield message % MIN_TAGGERS


def _build_series(label: str, samples: dict[int, RatioSample], *, is_share: bool = True) -> Series:
    points = {
        x: estimate
        for x, sample in samples.items()
        if (estimate := statistics.estimate_ratio(sample, is_share=is_share))
    }
    return Series(label, points)


def _format_ratio(numbers: list[int]) -> str:
    return " : ".join(map(str, numbers))
