from tagsite.catalog.models import Collection
from tagsite.celery import app
from tagsite.suggestions import holdout_evaluation, training
from tagsite.suggestions.models import Snapshot


@app.task
def check_recommenders() -> None:
    """Queue one task per collection, so that rebuilds spread over the workers."""
    for collection_id in Collection.objects.values_list("pk", flat=True):
        rebuild_collection.delay(collection_id)


@app.task(acks_late=True)
def rebuild_collection(collection_id: int) -> None:
    for recommender in training.get_active_recommenders(Collection.objects.get(pk=collection_id)):
        training.rebuild_recommender(recommender)
        if snapshot_id := holdout_evaluation.claim_snapshot(recommender):
            score_snapshot.delay(snapshot_id)


@app.task
def score_snapshot(snapshot_id: int) -> None:
    holdout_evaluation.evaluate_snapshot(Snapshot.objects.get(pk=snapshot_id))
