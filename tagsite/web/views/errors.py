"""Error handlers. They return JSON in the API's error format under /api/, and HTML elsewhere."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from tagsite.core.http import identify_outage


def render_error(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        errors = [{"field": None, "code": code, "message": message}]
        return JsonResponse({"errors": errors}, status=status)
    # Rendering with `request` loads its user, and the database may be unavailable.
    user = getattr(request, "user", None) if status < 500 else None
    page = render_to_string("site/error.html", {"message": message}, user and request)
    return HttpResponse(page, status=status)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error(request, 404, "not_found", _("There is nothing at this address."))


def reject_stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Handle a failed CSRF check. Django logs `reason`."""
    return render(request, "site/csrf_failure.html", status=403)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles an exception from any view or middleware."""
    if outage := identify_outage(sys.exception()):
        return render_error(request, 503, *outage)
    return render_error(request, 500, "server_error", _("Something went wrong on our side."))
