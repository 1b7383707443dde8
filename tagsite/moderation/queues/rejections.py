"""The queue of the most rejected tags, and pairs of an input tag and a suggested tag."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from tagsite.catalog import vocabulary
from tagsite.catalog.models import Tag
from tagsite.moderation.models import JobRun, RejectionStats
from tagsite.research.event_log import reader
from tagsite.research.event_log.attribution import ACCEPTED, REJECTED, Attribution
from tagsite.research.event_log.disclosure import get_disclosures
from tagsite.research.models import Tagging
from tagsite.suggestions.models import SuppressedPair

MAX_PAIRS = 5000
INSERT_BATCH_SIZE = 2000

# A suggested tag's id, with an entered tag's id or None.
type Subject = tuple[int, int | None]


class _TaggerDecision(NamedTuple):
    tagger_id: int
    subject: Subject
    action: str


@dataclass(slots=True)
class _VoteTotals:
    """Each tagger has one vote: the share of their decisions that were rejections."""

    accepts: int = 0
    rejects: int = 0
    people: int = 0
    rejecters: int = 0
    vote_sum: float = 0

    def add_vote(self, accept_count: int, reject_count: int) -> None:
        self.accepts += accept_count
        self.rejects += reject_count
        self.people += 1
        self.rejecters += reject_count > 0
        self.vote_sum += reject_count / (accept_count + reject_count)

    @property
    def share(self) -> float:
        return self.vote_sum / self.people

    @property
    def score(self) -> float:
        """The first tagger to reject adds nothing."""
        return max(self.rejecters - 1, 0) * self.share


def refresh_queue(run: JobRun) -> None:
    totals = _count_votes(_read_decisions(run.collection_id))
    tags = [subject for subject in totals if subject[1] is None]
    pairs = heapq.nlargest(
        MAX_PAIRS,
        (subject for subject in totals if subject[1] is not None and totals[subject].rejects),
        key=lambda subject: (totals[subject].score, totals[subject].share),
    )
    rows = [_build_row(subject, totals[subject]) for subject in (*tags, *pairs)]
    with transaction.atomic():
        locked_ids = vocabulary.lock_tags({pk for subject in totals for pk in subject if pk})
        rows = [row for row in rows if {row.tag_id, row.given_id or row.tag_id} <= locked_ids]
        RejectionStats.objects.filter(tag__collection=run.collection_id).delete()
        RejectionStats.objects.bulk_create(rows, INSERT_BATCH_SIZE)


def _read_decisions(collection_id: int) -> Iterator[_TaggerDecision]:
    """Yield the final accepts and rejects that reveal nothing unpublished, ordered by tagger."""
    tags = Tag.objects.filter(collection=collection_id)
    tag_ids = dict(tags.values_list("key", "canonical_id"))
    taggings = Tagging.objects.filter(collection=collection_id, is_simulated=False)
    for batch in reader.iter_record_batches(taggings.order_by("tagger")):
        for record, disclosure in zip(batch, get_disclosures(batch), strict=True):
            input_keys = {row.id: row.input_keys for row in record.impressions}
            for key, (action, list_id) in Attribution(record).decisions.items():
                tag_id = None if key in disclosure.confidential_keys else tag_ids.get(key)
                if tag_id is None or action not in (ACCEPTED, REJECTED):
                    continue
                given_keys = disclosure.published_keys.intersection(
                    input_keys[list_id] if list_id else ()
                )
                for given_id in {None, *map(tag_ids.get, given_keys)} - {tag_id}:
                    yield _TaggerDecision(record.tagging.tagger_id, (tag_id, given_id), action)


def _count_votes(decisions: Iterator[_TaggerDecision]) -> dict[Subject, _VoteTotals]:
    totals: dict[Subject, _VoteTotals] = defaultdict(_VoteTotals)
    for _, tagger_decisions in groupby(decisions, attrgetter("tagger_id")):
        action_counts: dict[Subject, Counter[str]] = defaultdict(Counter)
        for decision in tagger_decisions:
            action_counts[decision.subject][decision.action] += 1
        for subject, counts in action_counts.items():
            totals[subject].add_vote(counts[ACCEPTED], counts[REJECTED])
    return totals


def _build_row(subject: Subject, totals: _VoteTotals) -> RejectionStats:
    return RejectionStats(
        tag_id=subject[0],
        given_id=subject[1],
        accepts=totals.accepts,
        rejects=totals.rejects,
        people=totals.people,
        rejecters=totals.rejecters,
        share=totals.share,
        score=totals.score,
    )


def get_queue() -> QuerySet[RejectionStats]:
    """Return the rejected tags and pairs that are still suggested."""
    suppressed = SuppressedPair.objects.alias(
        tag_now=F("tag__canonical_id"), given_now=F("given__canonical_id")
    ).filter(tag_now=OuterRef("tag"), given_now=OuterRef("given"))
    return RejectionStats.objects.filter(
        Q(given=None) | Q(given__uses__gt=0),
        ~Exists(suppressed),
        rejects__gt=0,
        tag__uses__gt=0,
        tag__state=Tag.State.ALLOWED,
    )
