"""The API's one error shape: `{"errors": [{"field", "code", "message"}]}`."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core import exceptions as django_errors
from django.http import Http404
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from tagsite.core.http import identify_outage

logger = logging.getLogger(__name__)


class ErrorSerializer(serializers.Serializer[Any]):
    field = serializers.CharField(allow_null=True, help_text="A path such as `events.2.kind`.")
    code = serializers.CharField()
    message = serializers.CharField()


class ErrorListSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        # As a class attribute it would hide the serializer's own `errors`.
        return {"errors": ErrorSerializer(many=True)}


class ServiceUnavailable(exceptions.APIException):
    status_code = 503
    default_code = "unavailable"


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    error = _convert_exception(error)
    response = views.exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.APIException):
        response.data = {"errors": list(_iter_errors(error.detail, ()))}
    return response


def _convert_exception(error: Exception) -> Exception:
    match error:
        case django_errors.ValidationError():
            return exceptions.ValidationError(serializers.as_serializer_error(error))
        case django_errors.PermissionDenied():
            return exceptions.PermissionDenied(str(error) or None)
        case django_errors.SuspiciousOperation():
            return exceptions.ParseError(str(error))
        case Http404() | django_errors.ObjectDoesNotExist():
            return exceptions.NotFound()
    if outage := identify_outage(error):
        logger.error("A service is unavailable: %s", error)
        return ServiceUnavailable(outage.message, outage.code)
    return error


def _iter_errors(detail: Any, path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    if isinstance(detail, dict):
        for name, child in detail.items():
            yield from _iter_errors(
                child, path if name == "non_field_errors" else (*path, str(name))
            )
    elif isinstance(detail, list):
        for index, child in enumerate(detail):
            yield from _iter_errors(child, (*path, str(index)) if isinstance(child, dict) else path)
    else:
        yield {"field": ".".join(path) or None, "code": detail.code, "message": str(detail)}
