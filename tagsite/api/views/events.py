from drf_spectacular.utils import extend_schema
from rest_framework import permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from tagsite.api.request_context import get_request_context
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.events import EventBatchResultSerializer, EventBatchSerializer
from tagsite.catalog.models import Key
from tagsite.research.event_log import writer


class EventsView(APIView):
    key_kinds = Key.Kind.values
    permission_classes = [permissions.AllowAny]

    @extend_schema(
        operation_id="send_events",
        request=EventBatchSerializer,
        responses=EventBatchResultSerializer,
    )
    def post(self, request: Request) -> Response:
        """Log a user's actions on suggestions. A batch is safe to send twice."""
        batch = validate_data(EventBatchSerializer, request.data)
        tagging = get_request_context(request, batch).get_tagging_context(batch["tagging"])
        if tagging is None:
            return Response({"logged": False, "refused": []})
        errors = writer.record_events(tagging, batch["events"], is_edit=batch.get("edit", False))
        if (outcome := batch.get("outcome")) is not None:
            writer.record_outcome(
                tagging,
                outcome.get("tags", ()),
                outcome.get("origins", {}),
                previous_tags=outcome.get("earlier"),
                confirmed=False,
            )
        refused = [{"id": event_id, "message": message} for event_id, message in errors.items()]
        return Response({"logged": True, "refused": refused})
