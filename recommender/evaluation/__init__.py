"""Offline evaluation. See docs/evaluation.md.

>>> report = evaluate("tags.csv", protocol="hide-tags", methods=["rank-p", "blend"])
>>> report.hide_tags["rank-p"].f.mean

`runner` loads and filters the posts, and runs each of `protocols` and `replications`. They return
the structs in `results`, which `reporting` renders for a terminal or a browser.
"""

from recommender.evaluation.report import Report
from recommender.evaluation.runner import evaluate
from recommender.evaluation.settings import Settings, UnsuitableDataError

__all__ = ["Report", "Settings", "UnsuitableDataError", "evaluate"]
