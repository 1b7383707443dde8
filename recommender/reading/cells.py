"""Converting the cells of a `Batch`, which may be any JSON values, to text."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

TagCell = str | list[str]
ErrorCallback = Callable[[int], None]  # takes the index of a cell that is an array or an object


def convert_to_texts(cells: Sequence[Any], on_error: ErrorCallback) -> Sequence[str]:
    types = set(map(type, cells))
    if types <= {str, int}:
        return list(map(str, cells)) if int in types else cells
    return [_convert_to_text(cell, index, on_error) for index, cell in enumerate(cells)]


def convert_to_tag_cells(cells: Sequence[Any], on_error: ErrorCallback) -> Sequence[TagCell]:
    """Like `convert_to_texts`, but a cell may also be a flat array."""
    types = set(map(type, cells))
    if types == {str} or (types == {list} and set(map(type, chain(*cells))) == {str}):
        return cells
    return [
        [_convert_to_text(item, index, on_error) for item in cell]
        if isinstance(cell, list)
        else _convert_to_text(cell, index, on_error)
        for index, cell in enumerate(cells)
    ]


def _convert_to_text(value: object, index: int, on_error: ErrorCallback) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        on_error(index)
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
