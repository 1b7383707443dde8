"""The per-case predictions file, which is JSON Lines."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from recommender.errors import OptionError
from recommender.evaluation.holdout import HoldoutCase
from recommender.evaluation.settings import Protocol
from recommender.folksonomy import Post


class ProtocolPredictions(NamedTuple):
    """Each sequence has one element per case."""

    protocol: Protocol
    fold_indices: Sequence[int]
    posts: Sequence[Post]
    cases: Sequence[HoldoutCase]
    tags_by_method: Mapping[str, Sequence[list[str]]]


def write_predictions(path: Path, runs: Iterable[ProtocolPredictions]) -> None:
    try:
        with path.open("w", encoding="ascii") as file:
            file.writelines(json.dumps(row) + "\n" for run in runs for row in _build_rows(run))
    except OSError as error:
        raise OptionError(f"Cannot write {path}: {error.strerror}.") from None


def _build_rows(run: ProtocolPredictions) -> Iterator[dict[str, object]]:
    for label, tag_lists in run.tags_by_method.items():
        rows = zip(run.fold_indices, run.posts, run.cases, tag_lists, strict=True)
        for case_index, (fold_index, post, case, tags) in enumerate(rows):
            yield {
                "protocol": run.protocol,
                "method": label,
                "case": case_index,
                "fold": fold_index,
                "user": post.user,
                "resource": post.resource,
                "entered": case.input_tags,
                "hidden": [tag for tag in post.tags if tag in case.relevant_tags],
                "suggested": tags,
            }
