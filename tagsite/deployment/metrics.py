"""Prometheus metrics. Imported only if TAGSITE_METRICS_TOKEN is set."""

import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CollectorRegistry, Counter, Histogram, exposition, values
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from tagsite.core import file_locks
from tagsite.deployment.log_formatters import get_method, get_route
from tagsite.suggestions.models import Recommender
from tagsite.suggestions.serving import SuggestionResponse

logger = logging.getLogger(__name__)

BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
BROKER_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 2, "pool_timeout": 2}


def _enable_multiprocess_mode(directory: Path) -> None:
    """Give each process its own counter file in `directory`. A scrape sums them."""
    directory.mkdir(exist_ok=True)
    descriptor = os.open(
        directory, os.O_RDONLY
    )  # Never closed: the lock lasts as long as the server.
    if file_locks.try_lock(descriptor):
        for stale_file in directory.iterdir():
            stale_file.unlink()
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(directory)
    values.ValueClass = values.MultiProcessValue()  # type: ignore[no-untyped-call]


_enable_multiprocess_mode(settings.METRICS_DIRECTORY)
_latency = Histogram(
    "tagsite_request_seconds",
    "Time until a response starts.",
    ["route", "method", "status"],
    buckets=BUCKETS,
    registry=None,
)
fallbacks = Counter(
    "tagsite_fallbacks",
    "Suggestion requests that the newest snapshot did not answer.",
    ["to"],
    registry=None,
)


def observe(request: HttpRequest, status: int, seconds: float) -> None:
    _latency.labels(get_route(request), get_method(request), f"{status // 100}xx").observe(seconds)


@never_cache
@require_safe
def report(request: HttpRequest) -> HttpResponse:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not constant_time_compare(token, settings.METRICS_TOKEN):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_SiteCollector())
    return HttpResponse(exposition.generate_latest(registry), exposition.CONTENT_TYPE_PLAIN_0_0_4)


class _SiteCollector:
    """Site-wide gauges, which are read from the database and the broker at each scrape."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily("tagsite_up", "Whether a service answered.", labels=["service"])
        for service, read in (
            ("database", _collect_model_metrics),
            ("broker", _collect_queue_metrics),
        ):
            try:
                yield from read()
                up.add_metric([service], 1)
            except Exception as error:  # Each broker has errors of its own.
                logger.warning("The %s gave no metrics: %s", service, error)
                up.add_metric([service], 0)
        yield up


def _collect_model_metrics() -> Iterator[GaugeMetricFamily]:
    age = GaugeMetricFamily(
        "tagsite_model_age_seconds",
        "Since the live model's posts were read.",
        labels=["collection"],
    )
    stale = GaugeMetricFamily(
        "tagsite_model_stale",
        "1 if it is missing, or its checks have stopped.",
        labels=["collection"],
    )
    for live in Recommender.objects.filter(is_live=True).select_related("collection"):
        stale.add_metric([live.collection.slug], live.is_stale)
        if newest := live.snapshots.ready().first():
            seconds = (timezone.now() - newest.started_at).total_seconds()
            age.add_metric([live.collection.slug], seconds)
    yield from (age, stale)


def _collect_queue_metrics() -> Iterator[GaugeMetricFamily]:
    from tagsite.celery import app  # Slow to import.

    with app.connection_for_read(transport_options=BROKER_TIMEOUTS) as broker:
        broker.ensure_connection(max_retries=0)
        queue: Any = app.amqp.queues[app.conf.task_default_queue].bind(broker.default_channel)
        waiting = queue.queue_declare().message_count
    yield GaugeMetricFamily("tagsite_queue_length", "Tasks in the broker's queue.", waiting)


def count_fallback(response: SuggestionResponse, **_: Any) -> None:
    if settings.METRICS_TOKEN:
        fallbacks.labels("other_snapshot" if response.snapshot_id else "no_model").inc()
