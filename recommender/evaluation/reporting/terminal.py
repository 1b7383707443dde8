"""Tables on standard output, and progress bars on standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box, table
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from recommender.evaluation.reporting import sections
from recommender.evaluation.reporting.blocks import Block, Histogram, KeyFigures, Table
from recommender.evaluation.results import Results
from recommender.evaluation.workers import ProgressCallback

PIPED_WIDTH, PROSE_WIDTH, BAR_WIDTH = 120, 100, 40
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def print_report(report: Results) -> None:
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)
    console.print(_escape_text(sections.get_title(report), "bold"))
    for section in sections.build_sections(report):
        console.print()
        console.print(_escape_text(section.title, "bold underline"))
        for block in section.blocks:
            if renderable := _render_block(block):
                console.print()
                console.print(
                    renderable, width=PROSE_WIDTH if isinstance(renderable, Text) else None
                )


def print_json(text: str) -> None:
    Console().print(Segments([Segment(text + "\n")]), crop=False)


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}

    def update_bar(stage: str, fraction: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=1)
        bars.update(tasks[stage], completed=fraction, refresh=fraction == 1)

    with Progress(console=Console(stderr=True), transient=True) as bars:
        yield update_bar


def _render_block(block: Block) -> RenderableType | None:
    match block:
        case str():
            return _escape_text(block)
        case KeyFigures():
            return _escape_text(
                ", ".join(f"{value} {name}" for name, value in block.values.items())
            )
        case Table(is_detail=False):
            return _render_table(block)
        case Histogram(is_detail=False):
            max_count = max(block.bins.values())
            rows = [
                [label, "█" * round(BAR_WIDTH * count / max_count), f"{count:,}"]
                for label, count in block.bins.items()
            ]
            return _render_table(
                Table("", [block.title, "", block.y_label], rows, text_column_count=2)
            )
    return None


def _render_table(block: Table) -> table.Table:
    renderable = table.Table(
        title=_escape_text(block.caption, "bold") if block.caption else None,
        title_justify="left",
        min_width=min(len(block.caption), 80),
        box=box.SIMPLE_HEAD if block.columns else None,
        show_header=bool(block.columns),
        show_edge=False,
        pad_edge=False,
        collapse_padding=bool(block.columns),
    )
    for index, name in enumerate(block.columns or [""] * len(block.rows[0])):
        alignment = "left" if index < block.text_column_count else "right"
        renderable.add_column(_escape_text(name), justify=alignment, overflow="fold")  # type: ignore[arg-type]
    for row in block.rows:
        renderable.add_row(*map(_escape_text, row))
    return renderable


def _escape_text(text: str, style: str = "") -> Text:
    """Return `text` with neither rich's markup nor terminal escape codes in effect."""
    return Text(_CONTROL_CHARACTERS.sub("\ufffd", text), style)
