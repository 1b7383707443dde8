from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.suggestions import serving
from tagsite.suggestions.models import Recommender


@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """200 once the upload site's model answers. A stale model still answers, and says so."""
    try:
        live = Recommender.objects.filter(is_live=True, collection__slug=DEFAULT_COLLECTION).first()
        response = serving.SuggestionResponse()
        if live:
            response = serving.suggest(serving.SuggestionRequest(collection_id=live.collection_id))
        if live is None or response.snapshot_id is None:
            return JsonResponse({"status": "no model"}, status=503)
        status = "stale" if live.is_stale else "ok"
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse(
        {"status": status, "method": response.method, "model": response.snapshot_id}
    )
