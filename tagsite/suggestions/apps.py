from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_save


class SuggestionsConfig(AppConfig):
    name = "tagsite.suggestions"

    def ready(self) -> None:
        from tagsite.catalog import revisions
        from tagsite.core import prepared, tasks

        revisions.unpublished.connect(tasks.rebuild_collection)
        connection_created.connect(prepared.force_generic_plans)
        post_save.connect(create_live_recommender, sender="catalog.Collection")


def create_live_recommender(instance: Any, created: bool, raw: bool, **_: Any) -> None:
    """A signal receiver, because the catalog app, which creates collections, is a lower layer."""
    from tagsite.suggestions import lifecycle, training

    if created and not raw:
        training.get_live_recommender(instance)
        lifecycle.request_rebuild(instance.recommenders.all())
