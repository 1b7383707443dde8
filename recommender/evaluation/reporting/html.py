"""The report as one web page, without scripts or external resources."""

import re
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from recommender.evaluation.reporting import plots, sections
from recommender.evaluation.reporting.blocks import Block, Plot
from recommender.evaluation.results import Results

_FLAG = re.compile(r"((?<!\w)--[a-z-]+)")


def render_page(report: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    grouped_sections = [
        (
            section.title,
            [
                (block_type, list(blocks))
                for block_type, blocks in groupby(section.blocks, _get_block_type)
            ],
        )
        for section in sections.build_sections(report)
    ]
    template = environment.get_template("report.html.jinja")
    return template.render(
        title=sections.get_title(report),
        sections=grouped_sections,
        render_svg=plots.render_svg,
        split_at_flags=_FLAG.split,
    )


def _get_block_type(block: Block) -> str:
    return "Plot" if isinstance(block, Plot) else type(block).__name__
