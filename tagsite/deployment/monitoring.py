"""Answering probes, and timing every other request for the metrics and the log."""

import logging
from time import perf_counter

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from tagsite.api.pipeline import fallback_served
from tagsite.core.http import Handler
from tagsite.deployment.health import health
from tagsite.deployment.log_formatters import get_method, get_route

logger = logging.getLogger("tagsite.requests")


def monitor(get_response: Handler) -> Handler:
    """The outermost middleware. A probe uses plain HTTP, and a machine's address as the host."""
    probes: dict[str, Handler] = {"/health/": health}
    has_metrics = bool(settings.METRICS_TOKEN)
    if has_metrics:
        from tagsite.deployment import metrics

        probes["/metrics"] = metrics.report
        fallback_served.connect(metrics.count_fallback)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if probe := probes.get(request.path_info):
            return probe(request)
        started = perf_counter()
        response = get_response(request)
        seconds, status = perf_counter() - started, response.status_code
        if has_metrics:
            metrics.observe(request, status, seconds)
        if logger.isEnabledFor(logging.INFO):
            facts = {"request": request, "status_code": status, "seconds": round(seconds, 5)}
            logger.info("%s %s %s", get_method(request), get_route(request), status, extra=facts)
        return response

    return middleware
