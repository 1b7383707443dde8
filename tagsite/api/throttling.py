import time
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from tagsite.api.models import RequestCounter
from tagsite.catalog.models import Key
from tagsite.core import prepared

# A host whose clock is behind adds to the newer minute's count, and does not reset it.
_INCREMENT_COUNTER = """
    INSERT INTO api_requestcounter AS old {source}
    ON CONFLICT (client_digest) DO UPDATE SET
        request_count = 1 + CASE WHEN old.minute < %(minute)s THEN 0 ELSE old.request_count END,
        minute = greatest(old.minute, excluded.minute)
    RETURNING request_count
"""
_COUNT_CLIENT = _INCREMENT_COUNTER.format(source="VALUES (%(client_digest)s, %(minute)s, 1)")
# A throttled visitor uses none of the key's requests, and no row is returned.
_COUNT_VISITOR_AND_KEY = f"WITH visitor AS ({_COUNT_CLIENT})" + _INCREMENT_COUNTER.format(
    source="SELECT %(key_digest)s, %(minute)s, 1 FROM visitor WHERE request_count <= %(limit)s"
)


class PerMinuteThrottle(BaseThrottle):
    """A fixed-window limit. DRF's own throttles have races, and store a list for each client."""

    def allow_request(self, request: Request, view: Any) -> bool:
        if request.user.is_authenticated:
            request_count = count_request(f"user:{request.user.pk}")
            return request_count <= settings.SIGNED_IN_REQUESTS_PER_MINUTE
        key = request.auth if isinstance(request.auth, Key) else None
        visitor = f"visitor:{key and key.pk}:{self.get_ident(request)}"
        if key is None:
            return count_request(visitor) <= settings.ANONYMOUS_REQUESTS_PER_MINUTE
        if key.kind != Key.Kind.PUBLIC:
            return count_request(f"key:{key.pk}") <= settings.KEY_REQUESTS_PER_MINUTE
        rows = prepared.fetch_rows(
            _COUNT_VISITOR_AND_KEY,
            client_digest=_hash_client(visitor),
            key_digest=_hash_client(f"key:{key.pk}"),
            limit=settings.ANONYMOUS_REQUESTS_PER_MINUTE,
            minute=_get_minute(),
        )
        return bool(rows) and rows[0][0] <= settings.KEY_REQUESTS_PER_MINUTE

    def get_ident(self, request: Request) -> str:
        """Return the IP address or, for IPv6, its /64 network, which one subscriber controls."""
        ident = super().get_ident(request) or ""
        if ":" in ident:
            with suppress(ValueError):
                ip_address = IPv6Address(ident)
                return str(ip_address.ipv4_mapped or IPv6Network((ip_address, 64), strict=False))
        return ident

    def wait(self) -> float:
        return 60 - time.time() % 60


def count_request(client: str) -> int:
    """Return the number of requests by `client` in this minute, including this one."""
    rows = prepared.fetch_rows(
        _COUNT_CLIENT, client_digest=_hash_client(client), minute=_get_minute()
    )
    return int(rows[0][0])


def delete_expired_counters() -> None:
    RequestCounter.objects.filter(minute__lt=_get_minute() - 1).delete()


def _hash_client(client: str) -> str:
    return salted_hmac("throttle", client, algorithm="sha256").hexdigest()


def _get_minute() -> int:
    return int(time.time() // 60)
