"""The return value of `evaluate`. Its fields are in `results`."""

import json

import msgspec

from recommender.evaluation.results import Results


class Report(Results, frozen=True):
    def to_json(self) -> str:
        """Return ASCII JSON, so that no encoding or terminal can alter a tag."""
        return json.dumps(msgspec.to_builtins(self), indent=2)

    def to_html(self) -> str:
        """Return one self-contained page."""
        from recommender.evaluation.reporting import html  # matplotlib is slow to import.

        return html.render_page(self)
