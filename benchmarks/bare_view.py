"""The site, plus the baseline for its load benchmark: a bare DRF view with one INSERT."""

from tagsite.wsgi import application  # isort: skip

from django.urls import path
from rest_framework.decorators import (
    api_view,
    authentication_classes,
    permission_classes,
    throttle_classes,
)
from rest_framework.request import Request
from rest_framework.response import Response

from tagsite import urls
from tagsite.catalog.models import Source

__all__ = ["application"]


@api_view(["POST"])
@authentication_classes([])
@permission_classes([])
@throttle_classes([])
def bare(request: Request) -> Response:
    return Response({"id": Source.objects.create(collection_id=1, name=request.data["id"]).pk})


urls.urlpatterns.insert(0, path("bare/", bare))
