"""WSGI middleware that shares a few database connections among many request threads.

A thread needs a slot to run the application, and each slot owns one database connection. The
thread releases its slot whenever it waits for its client, so a slow client costs only a thread.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from queue import LifoQueue
from threading import BoundedSemaphore, Lock
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.db import DEFAULT_DB_ALIAS, connections
from django.http import FileResponse, HttpRequest, HttpResponse
from rest_framework.throttling import BaseThrottle

RETRY_AFTER_SECONDS = 30


class OverloadError(Exception):
    """A request exceeds a concurrency limit."""

    def __init__(self, status: str, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Slot:
    """The database connection that Django would otherwise open once for each thread."""

    def __init__(self) -> None:
        self.database: Any = connections.create_connection(DEFAULT_DB_ALIAS)
        self.database.inc_thread_sharing()

    def bind_thread(self) -> None:
        connections[DEFAULT_DB_ALIAS] = self.database

    def unbind_thread(self) -> None:
        del connections[DEFAULT_DB_ALIAS]
        self.database.close_if_unusable_or_obsolete()


class SlotPool:
    def __init__(self, slot_count: int) -> None:
        slot_count = max(slot_count, 2)
        # Last in, first out, so that a quiet site opens few database connections.
        self.idle_slots = LifoQueue[Slot]()
        for _ in range(slot_count):
            self.idle_slots.put(Slot())
        # An export cannot release its slot, which holds its transaction. Half may be pinned so.
        self.pin_permits = BoundedSemaphore(slot_count // 2)


class Lease:
    """One request's use of a `SlotPool`."""

    def __init__(self, pool: SlotPool) -> None:
        self._pool = pool
        self._slot: Slot | None = None
        self._is_pinned = False

    def acquire(self) -> None:
        if self._slot is None:
            self._slot = self._pool.idle_slots.get()
            self._slot.bind_thread()

    def release(self) -> None:
        slot, self._slot = self._slot, None
        if self._is_pinned:
            self._is_pinned = False
            self._pool.pin_permits.release()
        if slot:
            try:
                slot.unbind_thread()
            finally:
                self._pool.idle_slots.put(slot)

    def suspend(self) -> None:
        """Release the slot, or pin it if its connection has an open transaction.

        A streamed response must therefore open server-side cursors only in a transaction.
        """
        if self._slot is None or not self._slot.database.in_atomic_block:
            self.release()
        elif not self._is_pinned:
            self._is_pinned = self._pool.pin_permits.acquire(blocking=False)
            if not self._is_pinned:
                message = "Too many exports are in progress. Try again shortly."
                raise OverloadError("503 Service Unavailable", "unavailable", message)

    def call_suspended[Result](self, function: Callable[..., Result], *args: Any) -> Result:
        """Call a `function` that waits for the client."""
        if self._slot is None:
            return function(*args)
        self.suspend()
        try:
            return function(*args)
        finally:
            self.acquire()


class RequestBody:
    """The part of `wsgi.input` that Django uses."""

    def __init__(self, stream: InputStream, lease: Lease) -> None:
        self._stream, self._lease = stream, lease

    def read(self, size: int = -1) -> bytes:
        return self._lease.call_suspended(self._stream.read, size)

    def readline(self, size: int = -1) -> bytes:
        return self._lease.call_suspended(self._stream.readline, size)


class ResponseBody:
    """Not a generator, which would clean up before the server has ended a chunked response."""

    def __init__(self, chunks: Iterator[bytes], cleanup: ExitStack) -> None:
        self._chunks = chunks
        self.close = cleanup.close

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks


class ConcurrencyLimiter:
    def __init__(
        self, application: WSGIApplication, *, slot_count: int, max_requests_per_client: int
    ) -> None:
        self._application = application
        self._pool = SlotPool(slot_count)
        self._max_requests_per_client = max_requests_per_client
        self._request_counts = Counter[str]()
        self._lock = Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response_start: list[Any] = []

        def defer_start(*args: Any) -> Any:
            response_start.extend(args)

        with ExitStack() as cleanup:
            try:
                cleanup.enter_context(self._count_request(environ))
                lease = Lease(self._pool)
                cleanup.callback(lease.release)
                environ = environ | {"wsgi.input": RequestBody(environ["wsgi.input"], lease)}
                environ.pop("wsgi.file_wrapper", None)  # The server cannot see through our wrapper.
                lease.acquire()
                response: Any = self._application(environ, defer_start)
                if hasattr(response, "close"):
                    cleanup.callback(response.close)
                if isinstance(response, HttpResponse | FileResponse):  # These run no queries.
                    lease.release()
                    chunks = iter(response)
                else:
                    cleanup.callback(lease.acquire)  # Closing may roll a transaction back.
                    chunks = _iter_chunks(response, lease)
                # Read before the headers are sent, while the request can still be refused.
                first_chunk = next(chunks, b"")
            except OverloadError as error:
                return [_start_error_response(error, start_response)]
            start_response(*response_start)
            return ResponseBody(chain([first_chunk], chunks), cleanup.pop_all())

    @contextmanager
    def _count_request(self, environ: WSGIEnvironment) -> Iterator[None]:
        """Keep one IP address from taking all of the process's connections."""
        request: Any = HttpRequest()
        request.META = environ
        ip_address = BaseThrottle().get_ident(request) or ""
        with self._lock:
            if self._request_counts[ip_address] >= self._max_requests_per_client:
                message = "Too many requests from your address are in progress."
                raise OverloadError("429 Too Many Requests", "throttled", message)
            self._request_counts[ip_address] += 1
        try:
            yield
        finally:
            with self._lock:
                self._request_counts[ip_address] -= 1
                if not self._request_counts[ip_address]:
                    del self._request_counts[ip_address]


def _iter_chunks(response: Iterable[bytes], lease: Lease) -> Iterator[bytes]:
    """Hold a slot while each chunk is produced, but not while it is sent."""
    for chunk in response:
        lease.suspend()
        yield chunk
        lease.acquire()
    lease.release()


def _start_error_response(error: OverloadError, start_response: StartResponse) -> bytes:
    """Send the headers, and return the body in the API's error format."""
    headers = [("Content-Type", "application/json"), ("Retry-After", str(RETRY_AFTER_SECONDS))]
    start_response(error.status, headers)
    errors = [{"field": None, "code": error.code, "message": str(error)}]
    return json.dumps({"errors": errors}).encode()
