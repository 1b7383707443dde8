"""The text, tables and plots of the further experiments, and of one query's scores."""

from collections import Counter
from collections.abc import Iterator, Sequence

from recommender.evaluation.reporting import protocols
from recommender.evaluation.reporting.blocks import (
    Block,
    Histogram,
    IntervalPlot,
    LinePlot,
    Section,
    Table,
    ThresholdPlot,
)
from recommender.evaluation.results import Experiment, Grid, ScoredQuery, SizeErrors, Variations

TITLES = {
    "short-inputs": "Short inputs (Table 7)",
    "similarities": "Other similarities (Table 8)",
    "random-steps": "One step at random (Table 9)",
    "figure-7": "Tags suggested minus tags hidden (Figure 7)",
    "figure-8": "Tags suggested, by size of input (Figure 8)",
    "figure-9": "F by size of input (Figure 9)",
    "vary-n": "Candidates per entered tag, N (Figure 10)",
}
MAX_PLOTTED_ERROR = 8
MIN_RELIABLE_CASES = 10
MAX_LISTED_TAGS = 12


def build_section(experiment: Experiment) -> Section:
    match experiment:
        case Variations(name="vary-n"):
            blocks = _build_curve_blocks(experiment)
        case Variations():
            blocks = _build_variation_blocks(experiment)
        case SizeErrors():
            blocks = _build_size_error_blocks(experiment)
        case Grid():
            blocks = _build_grid_blocks(experiment)
    return Section(TITLES[experiment.name], list(blocks))


def build_query_section(input_tags: Sequence[str], queries: Sequence[ScoredQuery]) -> Section:
    rows = []
    for query in queries:
        for cut in query.cuts:
            listed_tags = ", ".join(query.tags[: min(cut.chosen, MAX_LISTED_TAGS)])
            ellipsis = ", …" if cut.chosen > MAX_LISTED_TAGS else ""
            rows.append(
                [cut.method, listed_tags + ellipsis, str(cut.chosen), f"{cut.threshold:.3f}"]
            )
    return Section(
        "Thresholds for one query",
        [
            f"Entered: {', '.join(input_tags)}. There are {len(queries[0].tags):,} candidates.",
            Table("", ["Method", "Tags chosen", "Count", "Threshold"], rows, text_column_count=2),
            *(ThresholdPlot(f"{query.aggregation.title()} scores", query) for query in queries),
        ],
    )


def _build_variation_blocks(experiment: Variations) -> Iterator[Block]:
    rows = [
        [
            row.scores.method + protocols.format_choice(row.scores.choice),
            row.condition,
            *protocols.format_set_scores(row.scores),
            f"{experiment.cases[row.condition]:,}",
        ]
        for row in experiment.rows
    ]
    yield Table(
        "", ["Method", "Condition", *protocols.SET_COLUMNS, "Cases"], rows, text_column_count=2
    )
    yield from protocols.build_choice_notes([row.scores for row in experiment.rows])
    for method in dict.fromkeys(row.scores.method for row in experiment.rows):
        estimates = {r.condition: r.scores.f for r in experiment.rows if r.scores.method == method}
        yield IntervalPlot(f"F of {method}", estimates)
    yield protocols.build_findings_table(experiment.findings)


def _build_curve_blocks(experiment: Variations) -> Iterator[Block]:
    series: dict[str, dict[float, float]] = {}
    for row in experiment.rows:
        series.setdefault(row.scores.method, {})[int(row.condition)] = row.scores.f.mean
    rows = [[n, *(f"{f[int(n)]:.3f}" for f in series.values())] for n in experiment.cases]
    yield Table(f"F on {max(experiment.cases.values()):,} cases", ["N", *series], rows)
    yield from protocols.build_choice_notes([row.scores for row in experiment.rows])
    yield LinePlot("F by N", "N", series)


def _build_size_error_blocks(experiment: SizeErrors) -> Iterator[Block]:
    rows = []
    for method, cases in experiment.cases.items():
        total = sum(cases.values())
        fewer, exact = sum(n for error, n in cases.items() if error < 0), cases.get(0, 0)
        shares = (f"{count / total:.0%}" for count in (fewer, exact, total - fewer - exact))
        rows.append([method, *shares, str(max(cases, key=cases.__getitem__))])
    yield Table("", ["Method", "Too few", "As many", "Too many", "Most common difference"], rows)
    edge_labels = {
        -MAX_PLOTTED_ERROR: f"≤{-MAX_PLOTTED_ERROR}",
        MAX_PLOTTED_ERROR: f"≥{MAX_PLOTTED_ERROR}",
    }
    for method, cases in experiment.cases.items():
        clipped: Counter[int] = Counter()
        for error, count in cases.items():
            clipped[min(max(error, -MAX_PLOTTED_ERROR), MAX_PLOTTED_ERROR)] += count
        errors = range(-MAX_PLOTTED_ERROR, MAX_PLOTTED_ERROR + 1)
        yield Histogram(
            method, "cases", {edge_labels.get(e, str(e)): clipped[e] for e in errors}, True
        )


def _build_grid_blocks(experiment: Grid) -> Iterator[Block]:
    means = {(cell.entered, cell.hidden): cell.mean for cell in experiment.cells}
    input_counts, hidden = (sorted(set(axis)) for axis in zip(*means, strict=True))
    measure_name, digits = (
        ("F", 2) if experiment.measure == "f" else ("number of tags suggested", 1)
    )
    texts = {
        (cell.entered, cell.hidden): f"{cell.mean:.{digits}f}"
        + "?" * (cell.cases < MIN_RELIABLE_CASES)
        for cell in experiment.cells
    }
    rows = [[str(i), *(texts.get((i, d), "") for d in hidden)] for i in input_counts]
    max_mean = max(means.values()) or 1
    shades = [[0, *(means.get((i, d), 0) / max_mean for d in hidden)] for i in input_counts]
    caption = f"Mean {measure_name} for {experiment.method}: tags entered down, tags hidden across"
    yield Table(caption, ["", *map(str, hidden)], rows, shades=shades)
    yield f"? marks a mean of fewer than {MIN_RELIABLE_CASES} cases."
