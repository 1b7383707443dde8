from typing import Any

from drf_spectacular import openapi
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiResponse

from tagsite.api.authentication import (
    KeyAuthentication,
    SessionAuthentication,
    get_accepted_key_kinds,
)
from tagsite.api.exceptions import ErrorListSerializer
from tagsite.catalog.models import Key


class AutoSchema(openapi.AutoSchema):
    """Adds the one error shape to every operation."""

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        bodies: dict[str, Any] = super()._get_response_bodies(direction)
        for status, description in [
            ("4XX", "The request was refused."),
            ("503", "Try again later."),
        ]:
            errors = OpenApiResponse(ErrorListSerializer, description)
            bodies[status] = self._get_response_for_code(errors, status)  # type: ignore[no-untyped-call]
        return bodies


class PageSessionScheme(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = SessionAuthentication  # type: ignore[assignment]


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """One scheme per kind of key, so that each operation lists the kinds that it takes."""

    target_class = KeyAuthentication
    name = [f"{kind}Key" for kind in Key.Kind.values]

    def get_security_requirement(self, auto_schema: openapi.AutoSchema) -> Any:
        return [{f"{kind}Key": []} for kind in get_accepted_key_kinds(auto_schema.view)]

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> Any:
        return [{"type": "http", "scheme": "bearer"} for _ in self.name]
