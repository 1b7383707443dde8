"""The worker class for gunicorn: `gthread`, changed so that a slow client delays no other."""

import resource
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gunicorn.workers.gthread import TConn, ThreadWorker

PAUSE_SECONDS = 0.001  # for each open connection
MAX_PAUSE_COUNT = 4
SOCKET_TIMEOUT_SECONDS = 300
# Its socket, a spooled or stored file, a connection to the bucket, and one spare.
DESCRIPTORS_PER_CONNECTION = 4


class Worker(ThreadWorker):
    """Gives each connection a thread. `--threads` limits how many run the application at once."""

    def init_process(self) -> None:
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        required = DESCRIPTORS_PER_CONNECTION * self.cfg.worker_connections
        if soft_limit < required:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(required, hard_limit), hard_limit))
        super().init_process()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(max_workers=self.cfg.worker_connections)

    def load_wsgi(self) -> None:
        super().load_wsgi()
        # Imported late: Django must not load before the application has configured it.
        from tagsite.deployment.concurrency import ConcurrencyLimiter

        self.wsgi: Any = ConcurrencyLimiter(
            self.wsgi,
            slot_count=self.cfg.threads,
            max_requests_per_client=max(self.cfg.worker_connections // 4, 1),
        )

    def accept(self, listener: socket.socket) -> None:
        """Let a process with fewer connections accept first.

        Otherwise the fastest process accepts most of them, and their requests queue for its GIL.
        """
        if self.nr_conns:
            time.sleep(PAUSE_SECONDS * min(self.nr_conns, MAX_PAUSE_COUNT))
        super().accept(listener)

    def handle(self, conn: TConn) -> Any:
        if not conn.initialized:
            # Unlike `settimeout`, these survive gunicorn's calls to `setblocking`.
            timeout = struct.pack("ll", SOCKET_TIMEOUT_SECONDS, 0)
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(socket.SOL_SOCKET, option, timeout)
        if keep_alive := super().handle(conn):
            return keep_alive
        # A graceful close waits up to 2 s for the client. gunicorn would do that in its event
        # loop, unless this method raises an exception, which it discards.
        conn.close(graceful=True)
        raise ConnectionAbortedError
