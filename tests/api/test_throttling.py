import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tagsite.api import throttling
from tagsite.api.models import RequestCounter


@pytest.fixture
def set_minute(monkeypatch):
    return lambda minute: monkeypatch.setattr(throttling, "_get_minute", lambda: minute)


def test_concurrent_connections_share_a_counter(transactional_db, set_minute):
    def count_requests(_):
        counts = [throttling.count_request("user:1") for _ in range(25)]
        connection.close()
        return counts

    set_minute(5)
    with ThreadPoolExecutor(4) as pool:
        counts = [count for batch in pool.map(count_requests, range(4)) for count in batch]
    assert sorted(counts) == list(range(1, 101))
    assert throttling.count_request("user:2") == 1


def test_a_counter_restarts_each_minute_and_expires(db, set_minute):
    counts = []
    for minute in (5, 5, 6, 5, 6):  # One host's clock is behind.
        set_minute(minute)
        counts.append(throttling.count_request("visitor:192.0.2.1"))
    assert counts == [1, 2, 1, 2, 3]
    throttling.delete_expired_counters()
    assert "192.0.2.1" not in RequestCounter.objects.get().client_digest
    set_minute(8)
    throttling.delete_expired_counters()
    assert not RequestCounter.objects.exists()


def test_an_ipv6_subscriber_has_one_limit(visitor, settings, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_010)
    settings.ANONYMOUS_REQUESTS_PER_MINUTE = 1
    ip_addresses = [
        "2001:db8::1",
        "2001:db8::2",
        "2001:db8:0:1::1",
        "::ffff:192.0.2.1",
        "::ffff:192.0.2.2",
    ]
    statuses = [
        visitor.get("/api/v1/tags/", REMOTE_ADDR=ip_address).status_code
        for ip_address in ip_addresses
    ]
    assert statuses == [200, 429, 200, 200, 200]
