"""Replaying logged requests against another method, which is fitted only on earlier posts."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from recommender import Folksonomy, Post, fit
from recommender.evaluation.holdout import HoldoutCase, Predictions, score_holdout
from recommender.structures import Floats, Ints
from tagsite.catalog.models import Collection, Resource, Tag, Tagger
from tagsite.core.locks import advisory_lock
from tagsite.research import statistics
from tagsite.research.event_log import reader
from tagsite.research.event_log.reader import Record, TaggingRow
from tagsite.research.filters import LogFilter
from tagsite.research.models import EARLIER, Replay
from tagsite.research.statistics import Estimate, RatioSample
from tagsite.suggestions import training_data
from tagsite.suggestions.history import HISTORY_SIZE, select_latest
from tagsite.suggestions.models import Recommender

logger = logging.getLogger(__name__)

K = 5
# The taggings are split into this many periods, and the method is fitted before each.
PERIOD_COUNT = 4
MAX_TAGGINGS = 20_000


class ReplayedImpression(NamedTuple):
    tagger_id: int
    case: HoldoutCase  # its relevant tags were saved, and are not among its input tags
    logged_tags: list[str]
    replayed_tags: list[str]


def run_pending_replays() -> None:
    """Beat also schedules this, so a lost message or a killed worker only delays a replay."""
    pending = Replay.objects.filter(report="").order_by("pk")
    for pk in pending.values_list("pk", flat=True):
        with advisory_lock("tagsite replay", pk, wait=False) as is_acquired:
            if is_acquired and (replay := pending.filter(pk=pk).first()):
                try:
                    run_replay(replay)
                except Exception as error:
                    logger.exception("Replay %s failed", pk)
                    pending.filter(pk=pk).update(report=f"{type(error).__name__}: {error}")


def run_replay(replay: Replay) -> None:
    replay.report = "\n".join(_format_report(replay.method, list(replay_impressions(replay))))
    replay.save()


def replay_impressions(replay: Replay) -> Iterator[ReplayedImpression]:
    log_filter = LogFilter(
        collection=replay.collection,
        experiment=replay.experiment,
        since=replay.since,
        until=replay.until,
        staff=replay.with_staff,
    )
    taggings = log_filter.filter_taggings().filter(
        reader.READABLE, log_filter.flag_condition, outcome__isnull=False
    )
    ids = list(taggings.order_by("-started_at").values_list("pk", flat=True)[:MAX_TAGGINGS])
    timeline = _PostTimeline(replay.collection)
    aliases = Tag.objects.filter(collection=replay.collection, alias_of__isnull=False)
    canonical_keys = dict(aliases.values_list("key", "alias_of__key"))
    options = Recommender(method=replay.method, options=replay.options).fit_options
    for period_ids in batched(ids[::-1], math.ceil(len(ids) / PERIOD_COUNT) or 1, strict=False):
        period = taggings.filter(pk__in=period_ids).order_by("started_at")
        resources = Resource.objects.filter(pk__in=period.values("resource"), is_public=True)
        texts: dict[int | None, dict[str, str]] = {
            pk: {"title": title, "description": description}
            for pk, title, description in resources.values_list("pk", "title", "description")
        }
        model = None
        for record in reader.iter_records(period):
            tagging = record.tagging
            if model is None:
                model = fit(replay.method, timeline.get_posts_before(tagging.started_at), **options)
            context = {
                **{name: text for name, text in texts.get(tagging.resource_id, {}).items() if text},
                "user": str(tagging.tagger_id),
                "resource": tagging.resource_id and str(tagging.resource_id),
                "time": tagging.started_at.timestamp(),
                "history": timeline.get_history(tagging),
            }
            for case, logged_tags in _build_cases(record, context, canonical_keys):
                [replayed_tags] = score_holdout(model, [case], K).tags
                yield ReplayedImpression(tagging.tagger_id, case, logged_tags, replayed_tags)


class _PostTimeline:
    """A collection's public posts, with the time from which each is known to exist."""

    def __init__(self, collection: Collection) -> None:
        self.posts = training_data.load_public_posts(collection.pk)
        # A post without a time is no later than its import.
        imported = Tagger.objects.filter(collection=collection, source__isnull=False)
        imported_at = dict(imported.values_list("pk", "source__imported_at"))
        user_times = [imported_at.get(int(user)) for user in self.posts.users]
        user_times.append(max(imported_at.values(), default=None))  # for user id -1
        user_seconds = np.array([time.timestamp() if time else np.inf for time in user_times])
        times = self.posts.times
        self.times = np.where(np.isnan(times), user_seconds[self.posts.user_ids], times)
        self.indices_by_tagger: dict[int, list[int]] = defaultdict(list)
        for index in self.times.argsort(kind="stable").tolist():
            if (user_id := self.posts.user_ids[index]) >= 0:
                self.indices_by_tagger[int(self.posts.users[user_id])].append(index)

    def get_posts_before(self, time: datetime) -> Folksonomy:
        return self.posts.take(self.times < time.timestamp())

    def get_history(self, tagging: TaggingRow) -> list[Post]:
        indices = np.array(self.indices_by_tagger[tagging.tagger_id], np.int64)
        indices = indices[self.times[indices] < tagging.started_at.timestamp()]
        # One extra, because the post on the tagging's own resource may be among them.
        posts = [self.posts[index] for index in indices[-HISTORY_SIZE - 1 :].tolist()]
        return select_latest(posts, tagging.resource_id)


def _build_cases(
    record: Record, context: dict[str, Any], canonical_keys: dict[str, str]
) -> Iterator[tuple[HoldoutCase, list[str]]]:
    """Yield a case and the logged top K for each impression that has relevant tags."""

    def resolve_aliases(keys: list[str]) -> list[str]:
        return list(dict.fromkeys(canonical_keys.get(key, key) for key in keys))

    assert record.outcome
    origins = zip(record.outcome.keys, record.outcome.origins, strict=True)
    added_keys = resolve_aliases(
        [key for key, origin in origins if origin not in ("copied", EARLIER)]
    )
    for impression in record.impressions:
        input_keys = resolve_aliases(impression.input_keys)
        if relevant_keys := set(added_keys).difference(input_keys):
            arguments = {**context, "exclude": resolve_aliases(impression.rejected_keys)}
            case = HoldoutCase(input_keys, relevant_keys, arguments)
            yield case, resolve_aliases(impression.tag_keys)[:K]


def _format_report(method: str, impressions: list[ReplayedImpression]) -> Iterator[str]:
    if not impressions:
        yield _("Nothing to replay: no saved tagging in this selection has a list.")
        return
    impression_taggers, cases, logged_tags, replayed_tags = zip(*impressions, strict=True)
    tagger_ids, tagger_indices = np.unique(impression_taggers, return_inverse=True)
    yield _("Replayed %(lists)d lists of %(taggers)d taggers, with 95%% intervals.") % {
        "lists": len(impressions),
        "taggers": len(tagger_ids),
    }

    def sum_by_tagger(counts: Ints) -> Floats:
        return np.bincount(tagger_indices, counts).astype(np.float64)

    hit_counts = [
        Predictions.from_tags(list(tags), cases).count_hits()
        for tags in (logged_tags, replayed_tags)
    ]
    metrics = {
        _("Precision at %d (hits over list positions)") % K: np.full(len(cases), K),
        _("Recall at %d (hits over tags still to come)") % K: hit_counts[0].relevant_counts,
    }
    for title, denominators in metrics.items():
        logged, replayed = (
            RatioSample(tagger_ids, sum_by_tagger(counts.hits), sum_by_tagger(denominators))
            for counts in hit_counts
        )
        yield f"\n{title}"
        for label, sample in [(_("as logged"), logged), (method, replayed)]:
            yield _format_estimate(label, statistics.estimate_ratio(sample, is_share=True))
        if comparison := statistics.compare_ratios(logged, replayed, is_randomised=False):
            p_value = statistics.format_p_value(comparison.p_value)
            yield f"{_format_estimate(_('difference'), comparison.estimate)}  {p_value}"
    yield "\n" + _(
        "This favours the method that was live: people saved tags because it showed them, "
        "and it was rebuilt more often. Only an experiment compares fairly."
    )


def _format_estimate(label: str, estimate: Estimate | None) -> str:
    assert estimate
    interval = "({:.3f}, {:.3f})".format(*estimate.interval) if estimate.interval else ""
    return f"  {label:<12}{estimate.value:>7.3f}  {interval}"
