"""Plots as inline SVG that takes its colours and font from the page."""

import io
import re
import warnings
from itertools import cycle
from xml.etree import ElementTree

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from recommender.evaluation.reporting.blocks import (
    Histogram,
    IntervalPlot,
    LinePlot,
    Plot,
    ThresholdPlot,
)

# matplotlib needs real colours. These placeholders become the page's CSS variables.
TEXT_COLOUR, RULE_COLOUR = "#010101", "#020202"
SERIES_COLOURS = "#030303", "#040404", "#050505", "#060606"
VARIABLES = {TEXT_COLOUR: "muted", RULE_COLOUR: "rule"} | {
    colour: f"s{index}" for index, colour in enumerate(SERIES_COLOURS)
}
MARKERS, DASHES = "osD^v", ("--", ":", "-.", (0, (6, 2)))
WIDTH, HEIGHT, ROW_HEIGHT = 4.6, 2.6, 0.22  # inches; narrow enough to be read on a phone
MAX_TICK_COUNT, MAX_LABEL_LENGTH = 9, 26
MIN_NAMED_TAGS, MAX_NAMED_TAGS, SCORE_BINS = 15, 30, 30
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": TEXT_COLOUR,
    "axes.labelcolor": TEXT_COLOUR,
    "axes.edgecolor": RULE_COLOUR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE_COLOUR,
    "xtick.color": RULE_COLOUR,
    "ytick.color": RULE_COLOUR,
    "xtick.labelcolor": TEXT_COLOUR,
    "ytick.labelcolor": TEXT_COLOUR,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "lines.markersize": 4,
    "lines.linewidth": 1.5,
}


def render_svg(plot: Plot, key: str) -> str:
    """Return `plot` as SVG. `key` makes its element ids unique within the page."""
    buffer = io.StringIO()
    with style.context(["default", STYLE, {"svg.hashsalt": key}]), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
        match plot:
            case Histogram():
                _draw_histogram(figure, plot)
            case IntervalPlot():
                _draw_intervals(figure, plot)
            case LinePlot():
                _draw_lines(figure, plot)
            case ThresholdPlot():
                _draw_thresholds(figure, plot)
        figure.savefig(buffer, format="svg", transparent=True)
    return _make_inline_svg(buffer.getvalue(), plot.title)


def _draw_histogram(figure: Figure, plot: Histogram) -> None:
    axes = figure.subplots()
    labels = list(plot.bins)
    axes.bar(range(len(labels)), list(plot.bins.values()), color=SERIES_COLOURS[0])
    tick_count = MAX_TICK_COUNT if max(map(len, labels)) <= 3 else MAX_TICK_COUNT * 2 // 3
    ticks = range(len(labels) - 1, -1, -len(labels) // tick_count)
    axes.set_xticks(ticks, [labels[index] for index in ticks])
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_ylabel(plot.y_label)
    axes.grid(axis="y")


def _draw_intervals(figure: Figure, plot: IntervalPlot) -> None:
    figure.set_figheight(0.45 + ROW_HEIGHT * len(plot.estimates))
    axes = figure.subplots()
    for row, estimate in enumerate(plot.estimates.values()):
        if estimate.low is not None and estimate.high is not None:
            axes.hlines(row, estimate.low, estimate.high, color=SERIES_COLOURS[0])
        axes.plot(estimate.mean, row, "o", color=SERIES_COLOURS[0], markersize=5, clip_on=False)
    axes.set_yticks(
        range(len(plot.estimates)), [_truncate_label(label) for label in plot.estimates]
    )
    axes.set_ylim(len(plot.estimates) - 0.5, -0.5)
    axes.set_xlim(left=min(axes.dataLim.x0, 0))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")


def _draw_lines(figure: Figure, plot: LinePlot) -> None:
    axes = figure.subplots()
    styles = zip(cycle(SERIES_COLOURS), cycle(MARKERS))
    for (label, points), (colour, marker) in zip(plot.series.items(), styles, strict=False):
        xs, ys = list(points), list(points.values())
        axes.plot(xs, ys, color=colour, marker=marker, label=_truncate_label(label))
    figure.legend(loc="outside upper center", ncols=4)
    axes.set_xlabel(plot.x_label)
    axes.grid(axis="y")


def _draw_thresholds(figure: Figure, plot: ThresholdPlot) -> None:
    """A histogram of all the scores, above the best candidates by name."""
    query = plot.query
    named_count = min(max(MIN_NAMED_TAGS, *(cut.chosen + 3 for cut in query.cuts)), MAX_NAMED_TAGS)
    tags, scores = query.tags[:named_count], query.scores[:named_count]
    heights = HEIGHT / 2, ROW_HEIGHT * len(tags)
    figure.set_figheight(sum(heights) + 1)
    histogram_axes, bar_axes = figure.subplots(2, sharex=True, height_ratios=heights)
    histogram_axes.hist(query.scores, SCORE_BINS, range=(0, scores[0]), color=RULE_COLOUR)
    histogram_axes.set_ylabel("candidates")
    bar_axes.barh(range(len(tags)), scores, color=RULE_COLOUR)
    bar_axes.set_yticks(range(len(tags)), [_truncate_label(tag) for tag in tags])
    bar_axes.set_ylim(len(tags) - 0.4, -0.6)
    bar_axes.set_xlabel("score")
    for cut, colour, dashes in zip(query.cuts, SERIES_COLOURS, DASHES, strict=True):
        label = f"{cut.method} keeps {cut.chosen}"
        histogram_axes.axvline(cut.threshold, color=colour, linestyle=dashes)
        bar_axes.axvline(cut.threshold, color=colour, linestyle=dashes, label=label)
    figure.legend(loc="outside upper center", ncols=2)


def _truncate_label(label: str) -> str:
    # XML cannot hold control characters.
    label = "".join(character if character.isprintable() else " " for character in label)
    return label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1] + "…"


def _make_inline_svg(document: str, title: str) -> str:
    root = ElementTree.fromstring(document)
    for element in list(root.iter()):
        # Inline SVG takes no namespace prefixes, and its style element would affect the page.
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        if element.tag == "g":
            element.attrib.pop("id", None)
        if declarations := element.get("style"):
            declarations = re.sub(
                r"#\w{6}", lambda match: f"var(--{VARIABLES.get(match[0], 'ink')})", declarations
            )
            element.set("style", re.sub(r"font-family:[^;]*;?", "", declarations))
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return ElementTree.tostring(root, encoding="unicode")
