from typing import IO, Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import exceptions, parsers, permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from recommender.embedding import Embedding
from recommender.errors import DecodeError
from tagsite.api import pipeline
from tagsite.api.parsers import JSONParser
from tagsite.api.request_context import get_request_context
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.suggestions import (
    FileSuggestionRequestSerializer,
    SuggestionRequestSerializer,
    SuggestionResponseSerializer,
    serialize_response,
)
from tagsite.catalog.models import Key
from tagsite.embeddings import jobs
from tagsite.suggestions import serving


class SuggestionsView(APIView):
    key_kinds = Key.Kind.values
    permission_classes = [permissions.AllowAny]
    parser_classes = [JSONParser, parsers.MultiPartParser]

    @extend_schema(
        operation_id="suggest",
        request={
            "application/json": SuggestionRequestSerializer,
            "multipart/form-data": FileSuggestionRequestSerializer,
        },
        responses=SuggestionResponseSerializer,
        examples=[
            OpenApiExample("Rain", {"tags": ["rain"], "title": "roof.wav"}, request_only=True)
        ],
    )
    def post(self, request: Request) -> Response:
        """Suggest tags. The list is logged if there is a `tagging` and research consent."""
        data = _validate_request(request)
        context = get_request_context(request, data)
        suggestion_request = serving.SuggestionRequest(
            collection_id=context.collection_id,
            tags=data.get("tags", ()),
            title=data.get("title") or "",
            description=data.get("description") or "",
            keywords=data.get("keywords", ()),
            embedding=_embed_file(data["file"]) if "file" in data else context.embedding,
            rejected=data.get("rejected", ()),
            limit=data.get("limit"),
            account_id=request.user.pk,
            tagger_id=context.tagger_id,
            resource_id=context.resource_id,
        )
        tagging = context.get_tagging_context(data.get("tagging"))
        served = pipeline.serve_suggestions(suggestion_request, tagging)
        return Response(serialize_response(served, is_file_used=bool(suggestion_request.embedding)))


def _validate_request(request: Request) -> dict[str, Any]:
    if not request.content_type.lower().startswith(parsers.MultiPartParser.media_type):
        return validate_data(SuggestionRequestSerializer, request.data)
    if not (isinstance(request.auth, Key) and request.auth.kind == Key.Kind.SECRET):
        message = _("Only a secret key may send a file. Send JSON instead.")
        raise exceptions.PermissionDenied(message, "wrong_kind_of_key")
    return validate_data(FileSuggestionRequestSerializer, request.data)


def _embed_file(file: IO[Any]) -> Embedding | None:
    try:
        return jobs.embed_file(file)
    except jobs.EncoderUnavailableError:
        return None  # The other fields still give suggestions.
    except DecodeError:
        message = _("`file` is not an image, video or audio file that can be decoded.")
        raise exceptions.ValidationError({"file": message}) from None
