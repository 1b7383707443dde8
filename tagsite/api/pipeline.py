"""A suggestion request from end to end: resolve the arm, suggest, log."""

import uuid
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from django.dispatch import Signal
from django.utils.translation import gettext as _

from tagsite.research import experiments
from tagsite.research.event_log import writer
from tagsite.research.interleaving import interleave_responses
from tagsite.research.models import NO_SUGGESTIONS
from tagsite.suggestions import serving
from tagsite.suggestions.serving import SuggestionRequest, SuggestionResponse

# Sent with `response` when the requested recommender's newest snapshot did not serve it.
fallback_served = Signal()


class ServedResponse(NamedTuple):
    impression_id: uuid.UUID
    response: SuggestionResponse
    is_logged: bool


def serve_suggestions(
    request: SuggestionRequest, tagging: writer.TaggingContext | None
) -> ServedResponse:
    """Without a `tagging`, the live recommender serves the request, and nothing is logged."""
    impression_id = uuid.uuid4()
    if tagging is None:
        return ServedResponse(impression_id, _suggest(request), is_logged=False)
    treatment = experiments.assign_treatment(
        tagging.collection_id, tagging.tagger_id, tagging.tagging_id
    )
    start_time = perf_counter()
    responses = [_suggest(replace(request, recommender_id=pk)) for pk in treatment.recommender_ids]
    match responses:
        case []:
            note = _("Suggestions are off for now, as part of a study. Add your own tags.")
            response = SuggestionResponse(method=NO_SUGGESTIONS, note=note)
        case [response]:
            pass
        case _:
            # With this seed, a reload or a rejection does not reshuffle the list.
            response = interleave_responses(responses, f"{tagging.tagging_id}:{request.input_keys}")
    latency_ms = 1000 * (perf_counter() - start_time)
    is_logged = writer.record_impression(
        tagging, treatment, impression_id, request, response, latency_ms
    )
    return ServedResponse(impression_id, response, is_logged)


def _suggest(request: SuggestionRequest) -> SuggestionResponse:
    response = serving.suggest(request)
    if response.is_fallback:
        fallback_served.send(None, response=response)
    return response
