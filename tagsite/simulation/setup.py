"""Creating and deleting the closed collection that isolates a simulation from the real site."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from recommender import Folksonomy
from tagsite.apikeys import keys
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection, Key
from tagsite.research import experiments
from tagsite.research.event_log import erasure
from tagsite.research.models import Arm, Experiment, Simulation
from tagsite.suggestions import snapshot_store
from tagsite.suggestions.models import Snapshot

SOURCE_NAME = "simulation"


class SimulatedStudy(NamedTuple):
    experiment: Experiment
    secret_key: str


@transaction.atomic
def create_study(
    training_posts: Folksonomy,
    template: Experiment,
    arms: Sequence[Arm],
    seed: int,
    progress: Callable[[float], None],
) -> SimulatedStudy:
    """Import `training_posts` into a new collection, and launch a copy of `template` in it."""
    collection = Collection.objects.create(slug="simulation-pending")
    collection.slug, collection.name = f"simulation-{collection.pk}", f"Simulation {collection.pk}"
    collection.save()
    Simulation.objects.create(collection=collection)
    # Every tagging is enrolled, so the live model serves none. This method is quick to fit.
    collection.recommenders.update(method="mp-r")
    experiment = Experiment.objects.create(
        slug=collection.slug,
        collection=collection,
        design=template.design,
        primary_measure=template.primary_measure,
        ends_at=timezone.now() + timedelta(days=1),
        seed=str(seed),
    )
    for arm in arms:
        experiment.arms.create(
            name=arm.name, method=arm.method, options=arm.options, weight=arm.weight
        )
    experiments.launch_experiment(experiment)
    importer.import_posts(collection, training_posts, source_name=SOURCE_NAME, progress=progress)
    key = Key(kind=Key.Kind.SECRET, collection=collection, source_name=SOURCE_NAME)
    return SimulatedStudy(experiment, keys.issue_key(key))


def end_study(experiment: Experiment) -> None:
    """Set `ends_at`, not `stopped_at`: the last held-out post is the planned end."""
    keys.revoke_keys(experiment.collection.keys.all())
    experiment.ends_at = timezone.now()
    experiment.save(update_fields=["ends_at"])
    experiment.collection.recommenders.update(needed_until=experiment.ends_at)


@transaction.atomic
def delete_simulation(collection: Collection) -> None:
    erasure.erase_taggers(collection.taggers.all())
    collection.experiments.all().delete()
    for recommender in collection.recommenders.all():
        snapshot_store.retire_snapshots(recommender, keep=0)
    Snapshot.objects.filter(recommender__collection=collection).delete()
    collection.recommenders.all().delete()
    collection.keys.all().delete()
    collection.resources.all().delete()
    collection.taggers.all().delete()
    collection.sources.all().delete()
    collection.tags.all().delete()
    collection.delete()
