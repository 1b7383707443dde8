"""CORS for the three endpoints that a public key may use."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from tagsite.api.authentication import get_request_key
from tagsite.core.http import Handler

PATHS = {"/api/v1/suggestions/", "/api/v1/events/", "/api/v1/tags/"}
# "*" rules out cookies. The key's origins are checked by the view, so an error is readable too.
RESPONSE_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Retry-After",
}
PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "86400",
}


def allow_keyed_requests(get_response: Handler) -> Handler:
    """Require a key, or any web page could read from a site on a private network."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info not in PATHS:
            return get_response(request)
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            return HttpResponse(status=204, headers=PREFLIGHT_HEADERS)
        response = get_response(request)
        if get_request_key(request) is not None:
            for name, value in RESPONSE_HEADERS.items():
                response[name] = value
        return response

    return middleware
