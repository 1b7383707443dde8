"""Changes as CSV: reading a moderator's file, and writing the vocabulary in the same form."""

import codecs
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from recommender import ReadError
from recommender.reading import delimited
from recommender.reading.column_mapping import normalize_column_name
from recommender.reading.report import ReadReport, format_value, format_values
from recommender.reading.source import Source, open_source
from tagsite.catalog.models import Tag
from tagsite.core import db
from tagsite.core.streaming import FORMULA_PREFIXES, encode_csv, escape_formula
from tagsite.moderation.change_validation import STATUS_BY_ACTION, Change
from tagsite.moderation.changesets import ChangeRejectedError, LineError
from tagsite.moderation.models import Action, Dismissal, Review
from tagsite.moderation.visibility import get_visible_tags
from tagsite.suggestions.models import SuppressedPair

MAX_ROWS = 500_000
BATCH_SIZE = 1000
ACTIONS = [action for action in Action if action not in STATUS_BY_ACTION]
COLUMNS = ("action", "tag", "other")
_ACTION_BY_STATE = {
    "allowed": Action.ALLOW,
    "unsuggested": Action.UNSUGGEST,
    "blocked": Action.BLOCK,
}


class _FormReport(ReadReport):
    """Collects every invalid line, with messages for a form instead of a command line."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.errors: list[LineError] = []

    def add_bad_row(self, line: int, cause: str) -> None:
        super().add_bad_row(line, cause)
        self.errors.append(LineError(cause, line))

    def make_error(self, cause: str, line: int | None = None) -> ReadError:
        if "--encoding" in cause:
            cause = _(
                "The file has another encoding, or is a workbook. "
                "Choose its encoding here, or save it as CSV UTF-8."
            )
        elif "--separator" in cause:
            cause = _("The file needs a header with the columns %s.") % ", ".join(COLUMNS)
        raise ChangeRejectedError([LineError(cause, line)])


def read_changes(
    chunks: Iterable[bytes], encoding: str = "utf-8"
) -> tuple[list[Change], list[LineError]]:
    """Return the changes and the invalid lines. An unreadable file raises an exception."""
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(chunks)
        file.flush()
        report = _FormReport(Path(file.name))
        with open_source(report, encoding) as source:
            return list(_parse_changes(source, report)), report.errors


def _parse_changes(source: Source, report: _FormReport) -> Iterator[Change]:
    roles = {"resource": "action", "tag": "tag"}
    header_index, separator = delimited.find_header(source, delimited.DEFAULT_SEPARATORS, roles)
    rows = delimited.split_rows(islice(source.lines, header_index, None), separator, report)
    header = next(rows, (header_index, []))[1]
    names = list(map(normalize_column_name, header))
    for column in COLUMNS:
        if names.count(column) > 1 or column not in [*names, "other"]:
            message = _("The header needs one column called %(column)s, and has %(names)s.")
            raise report.make_error(
                message % {"column": column, "names": format_values(header)}, header_index + 1
            )
    for line, row in rows:
        if line > MAX_ROWS:
            raise report.make_error(_("A file may have at most %d lines.") % MAX_ROWS, line)
        if row == header or not "".join(row).strip():
            continue
        # People leave off the empty cells at the end of a line.
        cells = dict(zip(names, row, strict=False))
        action, tag, other = (cells.get(name, "") for name in COLUMNS)
        if "".join(row[len(names) :]).strip():
            report.add_bad_row(
                line, _("Too many cells. Put quotes round a tag with a separator in it.")
            )
        elif normalize_column_name(action) in ACTIONS:
            yield Change(
                Action(normalize_column_name(action)),
                _unescape_formula(tag),
                _unescape_formula(other),
                line=line,
            )
        else:
            message = _("%(action)s is not an action. Use one of: %(known)s.")
            report.add_bad_row(
                line, message % {"action": format_value(action), "known": ", ".join(ACTIONS)}
            )


def _unescape_formula(cell: str) -> str:
    """Remove the quote that escapes a spreadsheet formula. `'80s` keeps its quote."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_PREFIXES) else cell


def export_changes(collection_id: int) -> Iterator[bytes]:
    """Yield a CSV file of the collection's rules, which `read_changes` accepts."""
    # The transaction reserves a database connection before the response's headers are sent.
    with db.repeatable_read():
        # Without the byte order mark, Excel takes UTF-8 for the system's own encoding.
        yield codecs.BOM_UTF8
        yield encode_csv([[*COLUMNS, "uses"]])
        for batch in db.iter_batches(_iter_rows(collection_id), BATCH_SIZE):
            yield encode_csv(
                (action, escape_formula(tag), other and escape_formula(other), uses)
                for action, tag, other, uses in batch
            )


def _iter_rows(collection_id: int) -> Iterator[tuple[str, str, str | None, int | None]]:
    visible = get_visible_tags().filter(collection=collection_id)
    tags = visible.annotate(is_kept=Exists(Review.objects.filter(tag=OuterRef("pk"))))
    rows = tags.order_by("-uses", "key").values_list(
        "name", "alias_of__name", "state", "is_kept", "uses"
    )
    for name, target, state, is_kept, uses in rows.iterator():
        if target:
            yield Action.MERGE, name, target, None
        elif is_kept and state == Tag.State.ALLOWED:
            yield Action.KEEP, name, None, uses
        else:
            yield _ACTION_BY_STATE[state], name, None, uses
    suppressed = SuppressedPair.objects.filter(tag__in=visible, given__in=visible)
    for name, given in sorted(_get_canonical_names(suppressed, "tag", "given")):
        yield Action.SUPPRESS, name, given, None
    dismissals = Dismissal.objects.filter(tag__in=visible, other__in=visible)
    for name, other in sorted(map(sorted, _get_canonical_names(dismissals, "tag", "other"))):
        yield Action.DISMISS, name, other, None


def _get_canonical_names(pairs: QuerySet[Any], *fields: str) -> set[tuple[str, ...]]:
    names = (Coalesce(f"{field}__alias_of__name", f"{field}__name") for field in fields)
    return set(pairs.values_list(*names))
