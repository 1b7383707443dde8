"""The web application: `gunicorn --preload tagsite.wsgi`."""

import gc
import logging
import os
from importlib import import_module

import django
from django.conf import settings
from django.db import connections

from tagsite.deployment.wsgi_handler import Handler


def _load_model() -> None:
    """Ask for suggestions, so that the model and its code are in memory before any fork."""
    from recommender import methods
    from tagsite.catalog.apps import DEFAULT_COLLECTION
    from tagsite.suggestions import serving
    from tagsite.suggestions.models import Recommender

    try:
        for live in Recommender.objects.filter(is_live=True, collection__slug=DEFAULT_COLLECTION):
            methods.get_model_class(live.method)  # Imported even if it has no snapshot yet.
            serving.suggest(serving.SuggestionRequest(collection_id=live.collection_id, tags=["a"]))
            if serving_model := serving.get_serving_model(live.collection_id):
                serving_model.model.warm_up()
    except Exception as error:
        logging.getLogger(__name__).warning("The model is left to the first request: %s", error)
    finally:
        connections.close_all()  # Workers must not inherit one.


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tagsite.settings")

gc.disable()  # Starting makes many objects and little garbage.
django.setup(set_prefix=False)
application = Handler()
# Django would import the views at the first request, once in every worker.
import_module(settings.ROOT_URLCONF)
_load_model()
# Keeps the collector from writing to, and so copying, the memory that forked workers share.
gc.freeze()
gc.enable()
