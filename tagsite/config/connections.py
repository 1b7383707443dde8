"""Where the database and the broker are: as the environment says, or else private."""

import os
from typing import Any, NamedTuple

import environ
from psycopg import pq
from psycopg.conninfo import make_conninfo

from tagsite.config import data_directory, private_database
from tagsite.config.errors import SetupError

# A task still running after this long is handed to a second worker.
VISIBILITY_TIMEOUT_SECONDS = 3600
LIBPQ_NAMES = {
    "HOST": "host",
    "PORT": "port",
    "NAME": "dbname",
    "USER": "user",
    "PASSWORD": "password",
}


def get_database_settings() -> dict[str, Any]:
    """Django's `DATABASES["default"]`."""
    parameters: dict[str, Any]
    if private_database.is_in_use():
        parameters = {
            "HOST": str(private_database.get_socket_directory(data_directory.get_path())),
            "PORT": private_database.PORT,
            "NAME": private_database.DATABASE,
            "USER": private_database.ROLE,
        }
    else:
        parameters = environ.Env.db_url_config(os.environ["DATABASE_URL"])
        if parameters.get("ENGINE") != "django.db.backends.postgresql":
            raise SetupError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST/NAME.")
    return {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        **parameters,
        # It applies only to the queries of `core.prepared`.
        "OPTIONS": {"prepare_threshold": 0, **parameters.get("OPTIONS", {})},
    }


class Broker(NamedTuple):
    url: str
    transport: str | None  # None for the transport that the URL's scheme names
    transport_options: dict[str, Any]


def get_broker() -> Broker:
    """Celery's broker: CELERY_BROKER_URL, or else a queue in the site's database."""
    options = {"visibility_timeout": VISIBILITY_TIMEOUT_SECONDS}
    if url := os.environ.get("CELERY_BROKER_URL"):
        return Broker(url, None, options)
    return Broker(
        "pgmq://database",  # The host is only a label, but kombu warns without one.
        "tagsite.core.broker:Transport",
        {**options, "conninfo": _get_conninfo(), "wait_time_seconds": 1, "polling_interval": 0.1},
    )


def _get_conninfo() -> str:
    """Return the database's libpq connection string, without Django's own options."""
    config = get_database_settings()
    keywords = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    options = {name: value for name, value in config.get("OPTIONS", {}).items() if name in keywords}
    parameters = {name: config[key] for key, name in LIBPQ_NAMES.items() if config.get(key)}
    return make_conninfo(**options | parameters)
