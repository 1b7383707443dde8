"""The rows that one tagging adds to each of the log's tables."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache

from django.utils import timezone

from tagsite.catalog.models import Collection
from tagsite.research.event_log import reader
from tagsite.research.event_log.attribution import UNSEEN, Attribution
from tagsite.research.event_log.reader import ImpressionRow, Record
from tagsite.research.exports import columns, privacy
from tagsite.research.exports.formats import Cells, RowGroup
from tagsite.research.exports.privacy import TagMask, get_pseudonym
from tagsite.research.filters import LogFilter
from tagsite.research.models import Arm, Experiment

# The idle time after which an unsaved tagging's status changes from open to abandoned.
ABANDONMENT_TIMEOUT = timedelta(hours=24)


class TaggingExport:
    """One tagging, with a method for each table."""

    def __init__(
        self, record: Record, mask: TagMask, tagging_cells: Cells, arm_names: list[str]
    ) -> None:
        self.record, self.mask = record, mask
        self.tagging_cells = tagging_cells  # for columns.TAGGING
        self.arm_names = arm_names  # of its experiment, in order

    def iter_shown_rows(self) -> Iterator[RowGroup]:
        attribution = Attribution(self.record)
        saved_keys = attribution.saved_keys
        for impression, actions in attribution.impressions:
            contributors = self._get_contributors(impression) or [None] * len(actions)
            entries = zip(
                impression.tag_keys, impression.tag_names, impression.scores, actions, strict=True
            )
            rows: list[Cells] = [
                (
                    position,
                    self.mask.mask_suggestion(key, name),
                    score,
                    position <= impression.chosen_count,
                    action != UNSEEN,
                    action,
                    None if saved_keys is None else key in saved_keys,
                    contributors[position - 1],
                )
                for position, (key, name, score, action) in enumerate(entries, start=1)
            ]
            prefix = *self.tagging_cells, *self._get_impression_cells(impression)
            yield RowGroup(prefix, rows or [[None] * len(columns.ENTRY)])

    def iter_tag_rows(self) -> Iterator[RowGroup]:
        attribution = Attribution(self.record)
        rows = [
            (
                *_get_model_cells(first_impression),
                self.mask.mask_suggestion(key, name),
                action != UNSEEN,
                action,
                None if attribution.saved_keys is None else key in attribution.saved_keys,
                None if team is None else self.arm_names[team],
            )
            for key, (action, first_impression, name, team) in attribution.get_tag_actions().items()
        ]
        yield RowGroup(self.tagging_cells, rows)

    def iter_tagging_rows(self) -> Iterator[RowGroup]:
        tagging, impressions, _, outcome = self.record
        row = [
            *(_get_model_cells(impressions[0]) if impressions else (None, None)),
            tagging.resource_id and get_pseudonym("resource", tagging.resource_id),
        ]
        if outcome and (counts := Attribution(self.record).count_outcome()):
            tags = list(map(self.mask.mask_input, outcome.keys, outcome.names, strict=True))
            row += [outcome.saved_at, outcome.is_confirmed, tags, outcome.origins]
            row += [counts.saved_tags, counts.suggested_tags, counts.new_tags, counts.timed_tags]
            row += [counts.deciseconds / 10]
        row += [None] * (len(columns.OUTCOME) - len(row))
        yield RowGroup(self.tagging_cells, [[*row, tagging.is_edit]])

    def iter_list_rows(self) -> Iterator[RowGroup]:
        mask_suggestion = self.mask.mask_suggestion
        rows = [
            (
                *self._get_impression_cells(impression),
                list(map(mask_suggestion, impression.rejected_keys)),
                list(map(mask_suggestion, impression.tag_keys, impression.tag_names, strict=True)),
                impression.scores,
                impression.chosen_count,
                self._get_contributors(impression),
                impression.team_snapshot_ids,
            )
            for impression in self.record.impressions
        ]
        yield RowGroup([str(self.record.tagging.id)], rows)

    def iter_event_rows(self) -> Iterator[RowGroup]:
        served_keys = {key for impression in self.record.impressions for key in impression.tag_keys}
        rows = []
        for event in self.record.events:
            is_input = event.kind in ("typed", "removed") or event.key not in served_keys
            mask_tag = self.mask.mask_input if is_input else self.mask.mask_suggestion
            row = event.id, event.sequence, event.impression_id, event.kind
            tag = mask_tag(event.key) if event.key else None
            rows.append((*row, tag, event.seen_count, event.client_time, event.server_time))
        yield RowGroup([str(self.record.tagging.id)], rows)

    def _get_contributors(self, impression: ImpressionRow) -> list[str | None]:
        return [self.arm_names[team] for team in impression.teams]

    def _get_impression_cells(self, impression: ImpressionRow) -> Cells:
        return (
            impression.id,
            impression.served_at,
            *_get_model_cells(impression),
            impression.is_fallback,
            round(impression.latency_ms, 2),
            list(map(self.mask.mask_input, impression.input_keys)),
        )


def iter_log_rows(
    iter_rows: Callable[[TaggingExport], Iterator[RowGroup]],
    log_filter: LogFilter,
    counters: Counter[str],
) -> Iterator[RowGroup]:
    """Call `iter_rows` for each selected tagging, oldest first."""
    get_slug = cache(lambda pk: Collection.objects.get(pk=pk).slug)
    get_experiment_slug = cache(lambda pk: pk and Experiment.objects.get(pk=pk).slug)
    get_arm_names = cache(
        lambda pk: dict(Arm.objects.filter(experiment=pk).values_list("pk", "name"))
    )
    taggings = log_filter.filter_taggings().filter(reader.READABLE, log_filter.flag_condition)
    for records in reader.iter_record_batches(taggings.order_by("started_at", "pk")):
        for record, mask in zip(records, privacy.build_masks(records, counters), strict=True):
            tagging = record.tagging
            arm_names = get_arm_names(tagging.experiment_id)
            tagging_cells = (
                str(tagging.id),
                get_slug(tagging.collection_id),
                get_pseudonym("tagger", tagging.tagger_id),
                *(tagging.client, tagging.is_staff, tagging.is_simulated, _get_status(record)),
                get_experiment_slug(tagging.experiment_id),
                arm_names[tagging.arm_id] if tagging.arm_id else None,
                tagging.started_at,
            )
            yield from iter_rows(
                TaggingExport(record, mask, tagging_cells, list(arm_names.values()))
            )


def _get_status(record: Record) -> str:
    if record.outcome:
        return "saved"
    last_activity = max(
        [
            record.tagging.started_at,
            *(impression.served_at for impression in record.impressions),
            *(event.server_time for event in record.events),
        ]
    )
    return "abandoned" if timezone.now() - last_activity > ABANDONMENT_TIMEOUT else "open"


def _get_model_cells(impression: ImpressionRow) -> Cells:
    return impression.method or None, impression.snapshot_id
