"""The tables that can be exported."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from tagsite.research.exports import catalog_rows, columns
from tagsite.research.exports.formats import RowGroup
from tagsite.research.exports.log_rows import TaggingExport, iter_log_rows
from tagsite.research.filters import LogFilter

ALL_TABLES = "all"


class ExportTable(NamedTuple):
    description: StrOrPromise
    columns: Sequence[columns.Column]
    iter_rows: Callable[[LogFilter, Counter[str]], Iterator[RowGroup]]


def _iter_dictionary_rows(log_filter: LogFilter, counters: Counter[str]) -> Iterator[RowGroup]:
    for name, table in TABLES.items():
        yield RowGroup([name], table.columns)


TABLES: dict[str, ExportTable] = {
    "shown": ExportTable(
        _("One row for each tag in each list, with what became of it."),
        (*columns.TAGGING, *columns.LIST, *columns.ENTRY),
        partial(iter_log_rows, TaggingExport.iter_shown_rows),
    ),
    "tags": ExportTable(
        _("One row for each suggested tag in each tagging, however many lists held it."),
        (*columns.TAGGING, *columns.TAG_ACTION),
        partial(iter_log_rows, TaggingExport.iter_tag_rows),
    ),
    "taggings": ExportTable(
        _("One row for each tagging, with what was saved."),
        (*columns.TAGGING, *columns.OUTCOME, columns.EDIT),
        partial(iter_log_rows, TaggingExport.iter_tagging_rows),
    ),
    "lists": ExportTable(
        _("The lists as they were served."),
        (columns.TAGGING_ID, *columns.LIST, *columns.WHOLE_LIST),
        partial(iter_log_rows, TaggingExport.iter_list_rows),
    ),
    "events": ExportTable(
        _("The events as they were sent."),
        (columns.TAGGING_ID, *columns.EVENT),
        partial(iter_log_rows, TaggingExport.iter_event_rows),
    ),
    "merges": ExportTable(
        _("What merged tags read as now."), columns.MERGE, catalog_rows.iter_merge_rows
    ),
    "folksonomy": ExportTable(
        _("One collection's public posts, as the evaluate command reads them."),
        columns.POST,
        catalog_rows.iter_post_rows,
    ),
    "dictionary": ExportTable(
        _("The meaning of every column."), columns.DICTIONARY, _iter_dictionary_rows
    ),
}
