"""Converting a report to the text and SVG coordinates that the templates render."""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

from django.utils.translation import gettext as _

from tagsite.research import statistics
from tagsite.research.dashboard import power
from tagsite.research.dashboard.report import (
    MAX_SERIES,
    DashboardReport,
    Finding,
    GroupResult,
    Series,
)
from tagsite.research.measures import METRICS, POSITIONS, PREFERENCE, SECTIONS, Metric
from tagsite.research.models import Experiment
from tagsite.research.statistics import Comparison, Estimate

# The plotting area inside a chart's 400 by 220 view box.
LEFT, RIGHT, TOP, BOTTOM = 44, 392, 10, 196
X_PADDING = 28
SERIES_SPACING = 4


def build_context(report: DashboardReport, plotted_name: str) -> dict[str, Any]:
    experiment = report.experiment if report.grouping == "arm" else None
    primary_name = experiment and experiment.primary_measure
    plotted = METRICS[plotted_name]
    sections: dict[Any, Any] = SECTIONS
    if experiment and experiment.is_interleaving:
        control, arm = (arm.label for arm in experiment.arms.all())
        title = _("%(arm)s against %(control)s") % {"arm": arm, "control": control}
        sections = {title: {PREFERENCE: METRICS[PREFERENCE]}, **SECTIONS}
    return {
        "findings": [
            _format_finding(finding, METRICS[primary_name])
            for finding in report.compute_findings()
            if primary_name
        ],
        "sections": {
            title: [_build_card(report, name, is_primary=name == primary_name) for name in metrics]
            for title, metrics in sections.items()
        },
        "charts": [
            {
                "title": _("%s over time") % plotted.title,
                "denominator": plotted.denominator_label,
                **_build_chart(report.compute_time_series(plotted_name), plotted, _format_day),
            },
            {
                "title": _("Accepted, by position"),
                "denominator": _("list entries seen at that position"),
                **_build_chart(report.compute_position_series(), METRICS["slot_accepted"], str),
            },
        ],
    }


def describe_power(experiment: Experiment) -> str:
    """Say what difference `experiment` could detect, for its form."""
    if (estimate := power.estimate_power(experiment)) is None:
        message = _("Unknown: the log has fewer than %d taggers who vary on this measure.")
        return message % power.MIN_TAGGERS
    metric = METRICS[experiment.primary_measure]
    baseline, difference = estimate.baseline, estimate.difference
    if metric.is_share and difference >= max(baseline, 1 - baseline):
        result = _("Too few taggers to detect any difference reliably.")
    elif experiment.is_interleaving:
        result = _("A preference of about %s for either arm, with 80%% power.")
        result %= f"{baseline + difference:.0%}"
    else:
        result = _("A difference of about %(difference)s from %(baseline)s, with 80%% power.") % {
            "difference": _("%.1f points") % (100 * difference)
            if metric.is_share
            else f"{difference:.2f}",
            "baseline": _format_number(baseline, metric),
        }
    basis = _("This is based on the %(tagger_count)d taggers from %(since)s to %(until)s.")
    sentences = [result, basis % estimate._asdict()]
    if estimate.is_log_shorter:
        sentences.append(
            _("The experiment is longer than the log, so it may detect a smaller one.")
        )
    return " ".join(sentences)


def _build_card(report: DashboardReport, name: str, *, is_primary: bool) -> dict[str, Any]:
    metric, results = METRICS[name], report.compute_results(name)
    coloured_groups = report.groups[:MAX_SERIES] if report.has_series_per_group else []
    colours = {group: index for index, group in enumerate(coloured_groups)}
    axis_maximum = _compute_ticks([result.estimate for result in results if result.estimate])[-1]
    return {
        "name": name,
        "metric": metric,
        "is_primary": is_primary,
        "rows": [
            {
                "label": result.group.label,
                "colour": colours.get(result.group, MAX_SERIES),
                **_format_result(result, metric, axis_maximum),
                "comparison": result.comparison and _format_comparison(result.comparison, metric),
                "baseline": results[0].group.label,
            }
            for result in results
        ],
    }


def _format_result(result: GroupResult, metric: Metric, axis_maximum: float) -> dict[str, Any]:
    if result.estimate is None:
        return {}
    return {
        "value": _format_number(result.estimate.value, metric),
        "interval": _format_interval(result.estimate, metric),
        "numerator": round(result.sample.numerators.sum()),
        "denominator": int(result.sample.denominators.sum()),
        "tagger_count": result.sample.size,
        "x": [f"{value / axis_maximum:.1%}" for value in _get_value_and_bounds(result.estimate)],
    }


def _format_finding(finding: Finding, metric: Metric) -> dict[str, Any]:
    comparison = finding.comparison and _format_comparison(finding.comparison, metric)
    return finding._asdict() | {"comparison": comparison}


def _format_comparison(comparison: Comparison, metric: Metric) -> str:
    p_value = statistics.format_p_value(comparison.p_value)
    if metric is METRICS[PREFERENCE]:
        return _("%(share)s of accepted tags (%(interval)s), %(p_value)s") % {
            "share": _format_number(comparison.estimate.value, metric),
            "interval": _format_interval(comparison.estimate, metric),
            "p_value": p_value,
        }

    def format_signed(number: float) -> str:
        text = f"{100 * number:+z.1f}" if metric.is_share else f"{number:+z.2f}"
        return text.replace("-", "−")

    value, low, high = map(format_signed, _get_value_and_bounds(comparison.estimate))
    text = _("%s points") % value if metric.is_share else value
    if comparison.estimate.interval:
        text += _(" (%(low)s to %(high)s)") % {"low": low, "high": high}
    return f"{text}, {p_value}"


def _format_number(value: float, metric: Metric) -> str:
    return f"{value:.1%}" if metric.is_share else f"{value:.2f}"


def _format_interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.interval is None:
        return _("no interval")
    return "–".join(_format_number(bound, metric) for bound in estimate.interval)


def _format_day(ordinal: int) -> str:
    return date.fromordinal(ordinal).isoformat()


def _get_value_and_bounds(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, *(estimate.interval or (estimate.value, estimate.value))


def _compute_ticks(estimates: list[Estimate]) -> list[float]:
    """Return about five round values from zero that cover `estimates` and their intervals."""
    maximum = max([max(_get_value_and_bounds(estimate)) for estimate in estimates], default=0) or 1
    power = 10.0 ** math.floor(math.log10(maximum / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if 5 * power * factor >= maximum)
    return [step * index for index in range(math.ceil(maximum / step) + 1)]


def _build_chart(
    all_series: list[Series], metric: Metric, format_x: Callable[[int], str]
) -> dict[str, Any]:
    xs = sorted({x for series in all_series for x in series.points})
    if not xs:
        return {}
    y_ticks = _compute_ticks([point for series in all_series for point in series.points.values()])

    def scale_x(x: int, offset: float = 0) -> str:
        fraction = (x - xs[0]) / (xs[-1] - xs[0]) if len(xs) > 1 else 0.5
        return f"{LEFT + X_PADDING + fraction * (RIGHT - LEFT - 2 * X_PADDING) + offset:.1f}"

    def scale_y(y: float) -> str:
        return f"{BOTTOM - y / y_ticks[-1] * (BOTTOM - TOP):.1f}"

    lines = []
    for index, (label, points) in enumerate(all_series):
        # Shifted horizontally, so that the intervals of different series do not overlap.
        offset = SERIES_SPACING * (index - (len(all_series) - 1) / 2)
        marks = [
            {
                "x": scale_x(x, offset),
                "y": [scale_y(y) for y in _get_value_and_bounds(estimate)],
                "title": f"{label}, {format_x(x)}: {_format_number(estimate.value, metric)} "
                f"({_format_interval(estimate, metric)})",
            }
            for x, estimate in points.items()
        ]
        if marks:
            lines.append({"label": label, "colour": index, "marks": marks})
    x_ticks = xs if xs[-1] in POSITIONS else sorted({xs[0], xs[-1]})
    return {
        "lines": lines,
        "x_ticks": [(scale_x(x), format_x(x)) for x in x_ticks],
        "y_ticks": [
            (scale_y(y), f"{100 * y:g}%" if metric.is_share else f"{y:g}") for y in y_ticks
        ],
    }
