"""A report's sections, in order: the data, the protocols, the experiments and the settings."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict, astuple

from recommender.evaluation.reporting import protocols, replications
from recommender.evaluation.reporting.blocks import Block, Histogram, KeyFigures, Section, Table
from recommender.evaluation.results import FilterCounts, Results

MAX_BIN_COUNT = 16


def get_title(report: Results) -> str:
    return f"Evaluation of {report.data.source}" if report.data.source else "Evaluation"


def build_sections(report: Results) -> Iterator[Section]:
    yield Section("Data", list(_build_data_blocks(report)))
    if report.hide_tags:
        yield Section(
            "hide-tags", list(protocols.build_hide_tags_blocks(report.hide_tags, report.settings))
        )
    if report.last_post:
        yield Section("last-post", list(protocols.build_last_post_blocks(report.last_post)))
    yield from map(replications.build_section, report.experiments)
    if report.query:
        yield replications.build_query_section(report.settings.query, report.query)
    if report.omissions:
        yield Section("Left out", [f"{item.what}. {item.why}" for item in report.omissions])
    yield Section("Record", [_build_settings_table(report)])


def _build_data_blocks(report: Results) -> Iterator[Block]:
    data = report.data
    count_fields = "users", "resources", "tags", "posts", "assignments"
    facts = {name: f"{getattr(data, name):,}" for name in count_fields}
    yield KeyFigures(facts | {"posts per resource": f"{data.posts_per_resource:.2f}"})
    yield Histogram("Tags per resource", "resources", _bin_histogram(data.tags_per_resource))
    if report.hide_tags:
        yield _build_filter_table("hide-tags", report.hide_tags.filters)
    elif report.experiments:
        yield _build_filter_table(report.experiments[0].name, report.experiments[0].filters)
    if report.last_post:
        yield _build_filter_table("last-post", report.last_post.filters)


def _bin_histogram(resources_by_tags: dict[int, int]) -> dict[str, int]:
    """Return equal bins up to the 97th percentile, and one bin for the tail."""
    tags, resources = list(resources_by_tags), list(resources_by_tags.values())
    upper_bound = int(np.quantile(tags, 0.97, weights=resources, method="inverted_cdf"))
    width = -(-upper_bound // MAX_BIN_COUNT)
    tail = -(-upper_bound // width)
    counts: Counter[int] = Counter()
    for size, count in resources_by_tags.items():
        counts[min((size - 1) // width, tail)] += count

    def format_label(index: int) -> str:
        first = index * width + 1
        if index == tail:
            return f"{first}+"
        return f"{first}–{first + width - 1}" if width > 1 else str(first)

    return {format_label(index): counts[index] for index in range(max(counts) + 1)}


def _build_filter_table(name: str, steps: Sequence[FilterCounts]) -> Table:
    rows = [[step, *(f"{count:,}" for count in counts)] for step, *counts in map(astuple, steps)]
    columns = "Filter", "Posts", "Users", "Resources", "Tags", "Assignments"
    return Table(f"What each filter leaves for {name}", columns, rows)


def _build_settings_table(report: Results) -> Table:
    settings = asdict(report.settings) | (report.data.read_options or {})
    pairs = [
        f"{name}={','.join(value) if isinstance(value, tuple | list) else value}"
        for name, value in settings.items()
        if value or name == "seed"
    ]
    rows = [["Settings", " ".join(pairs)], ["SHA-256 of the posts", report.data.posts_sha256]]
    if report.data.file_sha256:
        rows.append(["SHA-256 of the file", report.data.file_sha256])
    if report.data.test_file_sha256:
        rows.append([f"SHA-256 of {report.data.test_source}", report.data.test_file_sha256])
    rows += [["" if index else "Reading", line] for index, line in enumerate(report.data.reading)]
    return Table("", (), rows, text_column_count=2)
