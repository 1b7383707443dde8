"""The elements of a rendered report. Their text is plain, never markup."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recommender.evaluation.results import Estimate, ScoredQuery


class Table(NamedTuple):
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 1  # the leading columns that hold text instead of numbers
    is_detail: bool = False  # collapsed in HTML, and omitted in a terminal
    shades: Sequence[Sequence[float]] | None = None  # from 0 to 1, for each cell


class KeyFigures(NamedTuple):
    values: Mapping[str, str]


class Histogram(NamedTuple):
    title: str
    y_label: str
    bins: Mapping[str, int]
    is_detail: bool = False  # omitted in a terminal


class IntervalPlot(NamedTuple):
    title: str
    estimates: Mapping[str, Estimate]


class LinePlot(NamedTuple):
    title: str
    x_label: str
    series: Mapping[str, Mapping[float, float]]


class ThresholdPlot(NamedTuple):
    title: str
    query: ScoredQuery


Plot = Histogram | IntervalPlot | LinePlot | ThresholdPlot
Block = str | Table | KeyFigures | Plot


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def format_estimate(estimate: Estimate, digits: int = 3) -> str:
    """Return the mean and the longer side of its interval."""
    mean, low, high = estimate.mean, estimate.low, estimate.high
    if low is None or high is None:
        return f"{mean:.{digits}f}"
    return f"{mean:.{digits}f} ±{max(mean - low, high - mean):.{digits}f}"
