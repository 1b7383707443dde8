"""Authentication by API key and by session."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from tagsite.apikeys import keys
from tagsite.catalog.models import Key


def get_request_key(request: HttpRequest | Request) -> str | None:
    """Accept a key under any scheme, or its request would use the default collection."""
    scheme, _space, text = request.headers.get("Authorization", "").rpartition(" ")
    is_key = scheme.strip().lower() == "bearer" or text.startswith("tagsite_")
    return text if is_key else request.GET.get("key")


def get_accepted_key_kinds(view: Any) -> Sequence[str]:
    return getattr(view, "key_kinds", [Key.Kind.PERSONAL])


class KeyAuthentication(authentication.BaseAuthentication):
    """Accepts the kinds of key in the view's `key_kinds`. Any other kind is an error."""

    def authenticate(self, request: Request) -> tuple[Any, Key] | None:
        if (text := get_request_key(request)) is None:
            return None
        if (key := keys.find_key(text)) is None:
            raise exceptions.AuthenticationFailed(_("The key is unknown or revoked."), "bad_key")
        if key.kind not in get_accepted_key_kinds((request.parser_context or {})["view"]):
            message = _("This endpoint does not accept a %s key.") % key.kind
            raise exceptions.PermissionDenied(message, "wrong_kind_of_key")
        if key.kind == Key.Kind.PUBLIC:
            _check_origin(request, key)
        elif request.GET.get("key") == text:
            message = _("Send this key in the Authorization header, because URLs are logged.")
            raise exceptions.PermissionDenied(message, "key_in_address")
        elif key.kind == Key.Kind.SECRET and _is_from_browser(request):
            message = _("A secret key must never reach a browser. Revoke it, and use a public key.")
            raise exceptions.PermissionDenied(message, "secret_key_in_browser")
        return key.account or AnonymousUser(), key

    def authenticate_header(self, request: Request) -> str | None:
        return None if get_request_key(request) is None else "Bearer"


class SessionAuthentication(authentication.SessionAuthentication):
    """Gives a stale page the error codes on which it asks its user to sign in again."""

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        try:
            credentials = super().authenticate(request)
        except exceptions.PermissionDenied as error:
            raise exceptions.PermissionDenied(str(error.detail), "csrf_failed") from None
        page_account_id = request.headers.get("X-Tagsite-Account")
        if page_account_id and not (credentials and page_account_id == str(credentials[0].pk)):
            raise exceptions.NotAuthenticated(_("This page's account is no longer signed in."))
        return credentials


def _is_from_browser(request: Request) -> bool:
    return "Origin" in request.headers or "Sec-Fetch-Site" in request.headers


def _check_origin(request: Request, key: Key) -> None:
    origin = request.headers.get("Origin")
    if origin is None and request.headers.get("Sec-Fetch-Site") == "same-origin":
        origin = f"{request.scheme}://{request.get_host()}"
    if origin not in key.origins:
        message = _("The request's origin (%s) is not registered for this key.")
        raise exceptions.PermissionDenied(message % (origin or _("none")), "wrong_origin")
