"""Launching and stopping experiments, and assigning taggers to their arms."""

import hashlib
from bisect import bisect_right
from datetime import timedelta
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tagsite.catalog import revisions
from tagsite.core import prepared, tasks
from tagsite.research.measures import OUTCOME_METRICS
from tagsite.research.models import NO_SUGGESTIONS, Arm, Experiment
from tagsite.suggestions import snapshot_store
from tagsite.suggestions.models import Recommender, Snapshot

MAX_ARMS = 6
# Taggings that are in progress when an experiment ends finish in their arm.
GRACE_PERIOD = timedelta(days=1)


class Treatment(NamedTuple):
    """How a tagging is served. The default is the live recommender, outside any experiment."""

    experiment_id: int | None = None
    arm_id: int | None = None
    # Empty in an arm without suggestions, and two for interleaving. None is the live recommender.
    recommender_ids: tuple[int | None, ...] = (None,)


class _Allocation(NamedTuple):
    cumulative_weights: list[int]
    treatments: list[Treatment]


# The ids and seeds of the experiments whose arms have all had a model.
_ready_experiments: set[tuple[int, str]] = set()


def assign_treatment(
    collection_id: int, tagger_id: int, tagging_id: UUID | None = None
) -> Treatment:
    """Return the tagging's stored treatment. A new one's depends on the seed and `tagger_id`."""
    rows = prepared.fetch_rows(
        """
        SELECT tagging.id IS NOT NULL, tagging.arm_id, experiment.id, experiment.seed
        FROM (SELECT) AS request
        LEFT JOIN research_tagging tagging ON tagging.id = %(tagging)s
        JOIN research_experiment experiment ON experiment.id = tagging.experiment_id OR (
            tagging.id IS NULL AND experiment.collection_id = %(collection)s
            AND launched_at IS NOT NULL AND stopped_at IS NULL
            AND starts_at <= %(now)s AND %(now)s < ends_at
        )
        LIMIT 1
        """,
        collection=collection_id,
        tagging=tagging_id,
        now=timezone.now(),
    )
    if not rows:
        return Treatment()
    [(is_started, arm_id, experiment_id, seed)] = rows
    cumulative_weights, treatments = _load_allocation(experiment_id, seed)
    if is_started:
        return next(treatment for treatment in treatments if treatment.arm_id == arm_id)
    if not _is_ready(experiment_id, seed):
        return Treatment()
    digest = int.from_bytes(hashlib.sha256(f"{seed}:{tagger_id}".encode()).digest())
    return treatments[bisect_right(cumulative_weights, digest % cumulative_weights[-1])]


def get_unbuilt_arms(experiment: Experiment) -> QuerySet[Arm]:
    """Return the arms that have never had a model. While there is one, no tagger is enrolled."""
    snapshots = Snapshot.objects.filter(recommender=OuterRef("recommender"))
    snapshots = snapshots.exclude(state=Snapshot.State.FAILED)
    return experiment.arms.exclude(method=NO_SUGGESTIONS).exclude(Exists(snapshots))


def get_status(experiment: Experiment) -> str:
    if experiment.launched_at is None:
        return _("Draft")
    if experiment.has_ended:
        return _("Stopped early") if experiment.stopped_at else _("Ended")
    if unbuilt_arms := list(get_unbuilt_arms(experiment)):
        failed_snapshot = (
            Snapshot.objects.filter(recommender__arm__in=unbuilt_arms).order_by("pk").last()
        )
        if failed_snapshot:
            return _("Not enrolling: building %(method)s failed (%(error)s)") % vars(
                failed_snapshot
            )
        return _("Not enrolling yet: waiting for the models of %s") % ", ".join(
            map(str, unbuilt_arms)
        )
    return _("Running") if experiment.starts_at <= timezone.now() else _("Scheduled")


@transaction.atomic
def launch_experiment(experiment: Experiment) -> None:
    """Freeze the definition, and give each arm a recommender of its own."""
    experiment.refresh_from_db(from_queryset=Experiment.objects.select_for_update())
    revisions.lock_collection(experiment.collection_id)
    arms = list(experiment.arms.all())
    if error_message := _get_launch_error(experiment, arms):
        raise ValidationError(error_message)
    experiment.clean()
    for arm in arms:
        if arm.method != NO_SUGGESTIONS:
            arm.recommender = Recommender.objects.create(
                collection_id=experiment.collection_id,
                method=arm.method,
                options=arm.options,
                needed_until=experiment.ends_at + GRACE_PERIOD,
            )
            arm.save()
    experiment.launched_at = timezone.now()
    experiment.starts_at = max(experiment.starts_at, experiment.launched_at)
    experiment.save()
    transaction.on_commit(partial(tasks.rebuild_collection, collection_id=experiment.collection_id))


@transaction.atomic
def stop_experiment(experiment: Experiment) -> None:
    if experiment.launched_at is None or experiment.has_ended:
        raise ValidationError(_("Only an experiment that is under way can be stopped."))
    experiment.stopped_at = timezone.now()
    experiment.save(update_fields=["stopped_at"])
    recommenders = Recommender.objects.filter(arm__experiment=experiment)
    recommenders.update(needed_until=experiment.stopped_at + GRACE_PERIOD)


def retire_finished_arms() -> None:
    """Delete finished arms' snapshots, which are not rebuilt and would keep unpublished posts."""
    finished = Recommender.objects.filter(
        arm__isnull=False, is_live=False, needed_until__lt=timezone.now()
    )
    for recommender in finished.filter(snapshots__state=Snapshot.State.READY).distinct():
        snapshot_store.retire_snapshots(recommender, keep=0)


def _get_launch_error(experiment: Experiment, arms: list[Arm]) -> str | None:
    if experiment.launched_at:
        return _("It has been launched already.")
    if not 2 <= len(arms) <= MAX_ARMS:
        return _("An experiment takes from 2 to %d arms.") % MAX_ARMS
    has_empty_arm = any(arm.method == NO_SUGGESTIONS for arm in arms)
    is_even_pair = len(arms) == 2 and arms[0].weight == arms[1].weight
    if experiment.is_interleaving and (has_empty_arm or not is_even_pair):
        return _("Interleaving takes exactly two arms, each with a method and the same weight.")
    if experiment.ends_at <= timezone.now():
        return _("Its end has passed.")
    if has_empty_arm and experiment.primary_measure not in OUTCOME_METRICS:
        titles = ", ".join(str(metric.title) for metric in OUTCOME_METRICS.values())
        return _("With an arm that has no suggestions, the primary measure is one of: %s.") % titles
    overlapping = Experiment.objects.filter(
        collection=experiment.collection_id,
        launched_at__isnull=False,
        stopped_at=None,
        starts_at__lt=experiment.ends_at,
        ends_at__gt=max(experiment.starts_at, timezone.now()),
    )
    if other := overlapping.first():
        return _("Its dates overlap those of %s, in the same collection.") % other
    return None


def _is_ready(experiment_id: int, seed: str) -> bool:
    if (experiment_id, seed) not in _ready_experiments:
        if get_unbuilt_arms(Experiment(pk=experiment_id)).exists():
            return False
        _ready_experiments.add((experiment_id, seed))
    return True


@cache
def _load_allocation(experiment_id: int, seed: str) -> _Allocation:
    """A launched experiment never changes. `seed` distinguishes ids that a restore has reused."""
    experiment = Experiment.objects.get(pk=experiment_id)
    arms = list(experiment.arms.all())
    if experiment.is_interleaving:
        recommender_ids = tuple(arm.recommender_id for arm in arms)
        return _Allocation([1], [Treatment(experiment_id, None, recommender_ids)])
    return _Allocation(
        list(accumulate(arm.weight for arm in arms)),
        [
            Treatment(experiment_id, arm.pk, (arm.recommender_id,) if arm.recommender_id else ())
            for arm in arms
        ],
    )
