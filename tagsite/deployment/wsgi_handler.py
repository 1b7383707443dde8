"""Django's WSGI handler, with clean-up after rejected or interrupted uploads."""

import time
from contextlib import suppress

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest

LINGER_SECONDS = 30


class Request(WSGIRequest):
    def close(self) -> None:
        """Clean up after the response has been sent."""
        super().close()
        # Django leaves a half-spooled file to the garbage collector, which keeps a full disk full.
        for handler in self.upload_handlers:
            with suppress(OSError):
                handler.upload_interrupted()
        # Most clients send everything before they read. Closing early resets the connection,
        # and they report that instead of the response.
        deadline = time.monotonic() + LINGER_SECONDS
        with suppress(OSError):
            while self.read(2**16) and time.monotonic() < deadline:
                pass


class Handler(WSGIHandler):
    request_class = Request
