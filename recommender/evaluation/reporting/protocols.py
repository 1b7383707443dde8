"""The text, tables and plots of the two protocols."""

from collections import Counter
from collections.abc import Iterator, Sequence

from recommender.evaluation.reporting.blocks import (
    Block,
    IntervalPlot,
    LinePlot,
    Table,
    format_estimate,
)
from recommender.evaluation.results import (
    Finding,
    HideTagsResults,
    LastPostResults,
    OptionChoice,
    SetScores,
)
from recommender.evaluation.settings import Settings

SET_COLUMNS = "Precision", "Recall", "F", "Size"
RANKING_METRICS = {
    "f1": "F1@5", "mrr": "MRR@10", "map": "MAP@10",
    "ndcg": "nDCG@10", "aild": "AILD@10", "aip": "AIP@10",
}  # fmt: skip
SPLIT_DESCRIPTIONS = {
    "random": "The split is random, by resource, into {folds} folds.",
    "user": "The split is by user, into {folds} folds, so no tested user is in training.",
    "time": "The split is by time: each of {folds} periods is tested on all the posts before it.",
    "given": "The test posts are those given by --test.",
}
CHOICE_NOTES = {
    "test folds": "Values marked * had the best F on the test folds themselves, as in the paper. "
    "That overestimates those methods; --tune chooses on training data instead.",
    "training data": "Values marked † were chosen for each fold on a held-out part of its own "
    "training data. No test post was used. The most common value is shown.",
}
THRESHOLD_METHODS = "sim-p", "rank-p", "sim-kp", "rank-kp"
VERDICTS = {True: "holds", False: "not shown", None: ""}
MARKS = {"test folds": "*", "training data": "†"}


def build_hide_tags_blocks(run: HideTagsResults, settings: Settings) -> Iterator[Block]:
    inputs = ["the remaining tags"] if settings.hide == "some" else []
    reason = f" It was chosen because {run.split_reason}." if run.split_reason else ""
    yield SPLIT_DESCRIPTIONS[run.split].format(folds=settings.folds) + reason
    yield (
        f"The {run.cases:,} test posts have "
        f"{run.entered_mean:.2f} tags entered and {run.hidden_mean:.2f} hidden on average "
        f"(deviation {run.hidden_deviation:.2f}). "
        f"Methods get: {', '.join([*inputs, *settings.given])}."
    )
    if run.interval_unit == "user":
        advice = " That inflates the scores; --split user avoids it." if run.repeated_cases else ""
        yield _format_repeats(run.repeated_cases, run.cases) + advice
    yield _build_set_table(run)
    yield (
        f"± gives 95% intervals, with the {run.interval_unit} as the unit. “New” is F without the "
        "repeated posts. p compares F with the first row by a Kruskal-Wallis test, which treats "
        "posts as independent."
    )
    yield from build_choice_notes(run.results)
    yield IntervalPlot("F", {result.label: result.f for result in run.results})
    yield from _build_sweep_plots(run.results)
    if run.findings:
        yield build_findings_table(run.findings)
    if run.comparisons:
        yield _build_comparison_table(run)


def build_last_post_blocks(run: LastPostResults) -> Iterator[Block]:
    cases = "test posts" if run.split == "given" else "users' last posts"
    yield (
        f"{run.cases:,} {cases} are predicted from the other "
        f"{run.training_posts:,} posts, given user, resource and time. {run.unseen_resources:,} "
        f"are on a resource unseen in training. {_format_repeats(run.repeated_cases, run.cases)}"
    )
    accuracy = [
        [result.label, *(format_estimate(getattr(result, name)) for name in RANKING_METRICS)]
        for result in run.results
    ]
    caption = "As Kowald and Lex define them" if run.metrics == "tagrec" else "Textbook definitions"
    yield Table(caption, ["Method", *RANKING_METRICS.values()], accuracy)
    yield (
        "± gives 95% intervals, with the user as the unit. AILD is the diversity of the suggested "
        "tags. The paper's was computed on other tags by mistake, so the two differ."
    )
    costs = [
        [
            result.label,
            *(
                f"{s:,.2f}"
                for s in (result.fit_seconds, result.suggest_seconds, result.cpu_seconds)
            ),
            "" if result.peak_megabytes is None else f"{result.peak_megabytes:,.0f}",
        ]
        for result in run.results
    ]
    yield Table("Cost", ["Method", "Fit, s", "Suggest, s", "CPU, s", "Peak memory, MB"], costs)
    yield "Memory is the peak while the method ran, above that of the loaded posts."
    for name, title in RANKING_METRICS.items():
        yield IntervalPlot(title, {result.label: getattr(result, name) for result in run.results})


def format_set_scores(scores: SetScores) -> list[str]:
    return [
        *map(format_estimate, (scores.precision, scores.recall, scores.f)),
        f"{scores.size.mean:.2f}",
    ]


def format_choice(choice: OptionChoice | None) -> str:
    if not choice:
        return ""
    most_common = Counter(choice.values).most_common(1)[0][0]
    return f" {choice.option}={most_common}{MARKS[choice.chosen_on]}"


def build_choice_notes(results: Sequence[SetScores]) -> Iterator[str]:
    sources = {result.choice.chosen_on for result in results if result.choice}
    yield from (note for source, note in CHOICE_NOTES.items() if source in sources)
    if untuned_fold_count := max(
        result.choice.cases.count(0) if result.choice else 0 for result in results
    ):
        yield f"Folds with too little data to tune on, which kept defaults: {untuned_fold_count}."
    if any(result.method in THRESHOLD_METHODS and not result.choice for result in results):
        yield (
            "Where no mark follows a method, its alpha or beta is from --methods, or else the one "
            "that the paper tuned on its own Freesound data."
        )


def build_findings_table(findings: Sequence[Finding]) -> Table:
    rows = [
        [
            finding.claim,
            _format_verdict(finding),
            VERDICTS[finding.holds_by_interval],
            _format_p_value(finding.largest_p),
        ]
        for finding in findings
    ]
    columns = (
        "Claim about F",
        f"Kruskal-Wallis, level {Finding.LEVEL}",
        "Paired 95% intervals",
        "Largest p",
    )
    return Table("The paper's findings on these posts", columns, rows, text_column_count=3)


def _format_verdict(finding: Finding) -> str:
    if finding.exceptions == finding.pairs and finding.largest_p < Finding.LEVEL:
        return "the reverse holds"
    if finding.exceptions in ([], finding.pairs):
        return VERDICTS[finding.holds]
    return "not shown for " + ", ".join(f"{a} over {b}" for a, b in finding.exceptions)


def _build_set_table(run: HideTagsResults) -> Table:
    best_label = run.results[0].label
    p_values = {c.worse: _format_p_value(c.p_f) for c in run.comparisons if c.better == best_label}
    rows = [
        [
            result.label + format_choice(result.choice),
            *format_set_scores(result),
            "" if result.f_without_repeats is None else f"{result.f_without_repeats:.3f}",
            p_values.get(result.label, ""),
        ]
        for result in run.results
    ]
    return Table("", ["Method", *SET_COLUMNS, "New", "p"], rows)


def _build_sweep_plots(results: Sequence[SetScores]) -> Iterator[LinePlot]:
    for option in "k", "repeats", "alpha", "beta":
        swept = {r.label: r.choice for r in results if r.choice and r.choice.option == option}
        curves = {
            label: {float(value): f for value, f in choice.f_by_value.items()}
            for label, choice in swept.items()
        }
        if any(curves.values()):
            source = next(iter(swept.values())).chosen_on
            yield LinePlot(f"F by {option}, on the {source}", option, curves)


def _build_comparison_table(run: HideTagsResults) -> Table:
    rows = [
        [
            comparison.better,
            comparison.worse,
            format_estimate(comparison.f_difference),
            *map(_format_p_value, (comparison.p_precision, comparison.p_recall, comparison.p_f)),
        ]
        for comparison in run.comparisons
    ]
    columns = "Higher F", "Lower F", "Paired difference", "p, precision", "p, recall", "p, F"
    return Table("Every pair of methods", columns, rows, text_column_count=2, is_detail=True)


def _format_repeats(repeated: int, cases: int) -> str:
    return (
        f"{repeated:,} test posts ({repeated / cases:.0%}) repeat the tags of a training post "
        "by the same user."
    )


def _format_p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
