from drf_spectacular.utils import extend_schema
from rest_framework import permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from tagsite.api.request_context import get_request_context
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.tags import CompletionQuerySerializer, CompletionsSerializer
from tagsite.catalog import autocomplete
from tagsite.catalog.models import Key


class TagCompletionView(APIView):
    key_kinds = Key.Kind.values
    permission_classes = [permissions.AllowAny]

    @extend_schema(
        operation_id="complete",
        parameters=[CompletionQuerySerializer],
        responses=CompletionsSerializer,
    )
    def get(self, request: Request) -> Response:
        """Complete a tag, ignoring case, accents and punctuation. At most ten, most used first."""
        data = validate_data(CompletionQuerySerializer, request.query_params)
        context = get_request_context(request, data)
        collection_id, prefix = context.collection_id, data.get("q", "")
        tags = autocomplete.complete_tag(collection_id, prefix)
        # A key or a token may not read private uploads.
        if data.get("mine") and request.auth is None and context.tagger_id:
            tags = autocomplete.complete_own_tag(collection_id, context.tagger_id, prefix) + tags
        completions = {
            "results": tags[: autocomplete.MAX_COMPLETIONS],
            "spelling": autocomplete.find_common_spelling(collection_id, prefix),
        }
        return Response(CompletionsSerializer(completions).data)
