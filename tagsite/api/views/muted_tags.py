from typing import cast

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from tagsite.accounts.models import User
from tagsite.api.serializers.base import validate_data
from tagsite.api.serializers.muted_tags import MutedTagListSerializer, MutedTagSerializer
from tagsite.suggestions import muting


class MutedTagsView(APIView):
    @extend_schema(operation_id="list_muted_tags", responses=MutedTagListSerializer)
    def get(self, request: Request) -> Response:
        """List the tags that are never suggested to you."""
        return Response(
            {"results": [tag.name for tag in cast(User, request.user).muted_tags.all()]}
        )

    @extend_schema(operation_id="mute_tag", request=MutedTagSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Never suggest this tag to you again. You can still type it."""
        name = validate_data(MutedTagSerializer, request.data)["tag"]
        muting.mute_tag(cast(User, request.user), name)
        return Response(status=204)

    @extend_schema(
        operation_id="unmute_tag", parameters=[MutedTagSerializer], responses={204: None}
    )
    def delete(self, request: Request) -> Response:
        """Allow this tag to be suggested to you again."""
        name = validate_data(MutedTagSerializer, request.query_params)["tag"]
        muting.unmute_tag(cast(User, request.user), name)
        return Response(status=204)
