"""Detecting the separator of a `tags` column, and splitting its cells."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice

from recommender.reading.options import get_separator_name, resolve_separator
from recommender.reading.report import BadValueError, format_value

DELIMITERS = ",;|\t\n，、；"
# A delimiter is the separator if it occurs in this many times more cells than any other. The
# others are then part of a tag, as in "folk;Crosby, Stills".
MIN_FREQUENCY_RATIO = 5
# A cell with more words than this is unlikely to be one name, such as "san luis obispo".
MAX_WORDS_IN_NAME = 4
WORD_ORDER_SAMPLE_SIZE = 5000

_QUOTED = re.compile(r'"[^"]*"')
_ANGLE_BRACKETS = re.compile(r"(?:<[^<>]*+>\s*+)++")
_FUNCTION_WORD = re.compile(r" (?:a|an|and|at|for|in|of|on|the|to|with|&) ", re.IGNORECASE)
_TAG_SYNTAX = re.compile(r'\w[-_]\w|(?<!\S)#\w|"')
_LIST_ITEM = re.compile(
    r"""[\s,]*+(?:u?('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|([^,'"\[\]{}][^,\[\]{}]*+))""",
    re.DOTALL,
)


def detect_separators(cells: Sequence[str]) -> list[str]:
    """Return the names of the plausible separators. More than one means ambiguous."""
    counts = Counter(chain.from_iterable(map(_extract_features, cells)))
    for style in ("list", "angle"):
        if 2 * counts[style] > counts["non-empty"]:
            return [style]
    ranked = [name for name, _ in counts.most_common() if name in (*DELIMITERS, "list", "angle")]
    if ranked:
        max_count = counts[ranked[0]]
        plausible = [name for name in ranked if MIN_FREQUENCY_RATIO * counts[name] > max_count]
        if counts[" "] > 2 * max_count:
            plausible.append(" ")
        elif ranked[0] in ("list", "angle"):
            plausible.append("none")
        return list(map(get_separator_name, plausible))
    if not counts[" "]:
        return ["none"]
    # "heavy rain" may be one tag or two, so splitting on spaces needs evidence.
    is_tag_list = 3 * counts["tag list"] >= counts["non-empty"] or _has_free_word_order(cells)
    return ["space"] if is_tag_list else ["space", "none"]


def uses_separator(cell: str, separator: str) -> bool:
    return resolve_separator(separator) in _extract_features(cell)


def _extract_features(cell: str) -> list[str]:
    """Return the separators in `cell`. A space counts only if there is no other delimiter."""
    cell = cell.strip()
    if not cell:
        return []
    if cell[0] + cell[-1] in ("[]", "{}"):
        return ["non-empty", "list"]
    if _ANGLE_BRACKETS.fullmatch(cell):
        return ["non-empty", "angle"]
    text = _QUOTED.sub('"', cell) if '"' in cell else cell
    features = [delimiter for delimiter in DELIMITERS if delimiter in text]
    if not features and " " in text:
        is_tag_list = len(text.split()) > MAX_WORDS_IN_NAME or _TAG_SYNTAX.search(text)
        features = [" ", "tag list"] if is_tag_list and not _FUNCTION_WORD.search(text) else [" "]
    return ["non-empty", *features]


def _has_free_word_order(cells: Sequence[str]) -> bool:
    """Return whether a third of the cells have two words that another cell has reversed.

    Separate tags occur in any order, and the words of a name in only one.
    """
    # A name with a function word can reverse another: "city of new york", "new york city".
    sample = (
        [] if _FUNCTION_WORD.search(cell) else cell.split()
        for cell in islice(filter(str.strip, cells), WORD_ORDER_SAMPLE_SIZE)
    )
    word_lists = [list(dict.fromkeys(words[: 2 * MAX_WORDS_IN_NAME])) for words in sample]
    reversed_pairs = {pair for words in word_lists for pair in combinations(words[::-1], 2)}
    match_count = sum(not reversed_pairs.isdisjoint(combinations(words, 2)) for words in word_lists)
    return 3 * match_count >= len(word_lists)


def make_splitter(separator: str) -> Callable[[str], list[str]]:
    """Return a function that splits a trimmed, non-empty cell into tags."""
    if separator == "none":
        return lambda cell: [cell]
    if separator == "space-or-comma":
        return lambda cell: cell.replace(",", " ").split()
    if separator == "list":
        return _split_list
    if separator == "angle":
        return _split_angle_brackets
    delimiter = resolve_separator(separator)
    if delimiter == " ":
        word_pattern = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
        return lambda cell: [quoted or word for quoted, word in word_pattern.findall(cell)]
    end = rf"(?:{re.escape(delimiter)}|\Z)"
    item_pattern = re.compile(rf'\s*+"([^"]*)" *{end}|(?!\Z)(.*?){end}', re.DOTALL)

    def split(cell: str) -> list[str]:
        cell = cell.removeprefix(delimiter).removesuffix(delimiter)
        if '"' not in cell:
            return cell.split(delimiter)
        return [quoted or unquoted for quoted, unquoted in item_pattern.findall(cell)]

    return split


def _split_angle_brackets(cell: str) -> list[str]:
    if not _ANGLE_BRACKETS.fullmatch(cell):
        raise BadValueError(f"The tags {format_value(cell)} are not written like <a><b>.")
    return re.split(r">\s*<", cell[1:-1])


def _split_list(cell: str) -> list[str]:
    """Parse a flat list in the syntax of JSON, Python, NumPy or PostgreSQL."""
    content, position, tags = cell[1:-1].rstrip(", \t\n"), 0, []
    while item := _LIST_ITEM.match(content, position):
        string, unquoted = item.groups()
        if string or unquoted.strip() not in ("null", "NULL", "None"):
            tags.append(_unquote(string) if string else unquoted)
        position = item.end()
    if cell[0] + cell[-1] not in ("[]", "{}") or position < len(content):
        raise BadValueError(f'The tags {format_value(cell)} are not a list like ["a", "b"].')
    return tags


def _unquote(string: str) -> str:
    if "\\" not in string:
        return string[1:-1]
    for parse in (json.loads, ast.literal_eval):
        # Python would print a warning for each unknown escape, which it leaves as written.
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return str(parse(string))
    raise BadValueError(f"The tag {format_value(string)} has an invalid escape.")
