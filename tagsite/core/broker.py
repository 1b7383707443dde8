"""kombu's pgmq transport, with libpq's own connection handling.

pgmq parses a connection string and rebuilds it unquoted from five of its parameters. That breaks
any value with a space, drops `sslmode` and the rest, and replaces libpq's defaults with its own.
Given a connection pool, it leaves the connection alone.
"""

from functools import cached_property
from typing import Any

import psycopg
from kombu.transport import pgmq, virtual
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

MAX_POOL_SIZE = 10
POOL_TIMEOUT_SECONDS = 5


class QueueClient(PGMQueue):  # type: ignore[no-untyped-call]
    pool: ConnectionPool

    def send_topic(self, *arguments: Any, **options: Any) -> int:
        """pgmq's SQL has no overload for `headers` without `delay`, which Celery's events need."""
        options.setdefault("delay", 0)
        return super().send_topic(*arguments, **options)


class Channel(pgmq.Channel):
    connection: Transport

    @property
    def pgmq(self) -> PGMQueue:
        return self.connection.queue_client


class Transport(pgmq.Transport):
    Channel = Channel
    client: Any

    @cached_property
    def queue_client(self) -> QueueClient:
        pool = ConnectionPool(
            self.client.transport_options["conninfo"],
            min_size=1,
            max_size=MAX_POOL_SIZE,
            timeout=POOL_TIMEOUT_SECONDS,
            open=True,
        )
        return QueueClient(pool=pool, conn_string=None, init_extension=False)

    def establish_connection(self) -> Any:
        self._check_connection()
        return virtual.Transport.establish_connection(self)

    def verify_connection(self, connection: Any) -> bool:
        try:
            self._check_connection()
        except psycopg.Error:
            return False
        return True

    def close_connection(self, connection: Any) -> None:
        try:
            super().close_connection(connection)
        finally:
            if queue_client := vars(self).pop("queue_client", None):
                queue_client.pool.close()

    def _check_connection(self) -> None:
        with self.queue_client.pool.connection() as connection:
            connection.execute("SELECT FROM pgmq.meta")
