"""Reading and checking the environment, for the settings."""

import os
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from tagsite.config.origins import Origin, parse_origin

SMTP_TIMEOUT_SECONDS = 30
SMTP_BACKEND = "django.core.mail.backends.smtp.EmailBackend"

env = environ.Env()


class Key(NamedTuple):
    setting: str
    variable: str
    file: str  # in the home, where it is generated unless the variable is set


KEYS = (
    Key("SECRET_KEY", "TAGSITE_SECRET_KEY", "secret-key"),
    Key("PSEUDONYM_KEY", "TAGSITE_PSEUDONYM_KEY", "pseudonym-key"),
)


def get_string(variable: str, default: str = "") -> str:
    """Return the raw value. django-environ would expand a secret that starts with $."""
    return os.environ.get(variable) or default


def get_integer[T](variable: str, default: T, *, least: int = 1) -> int | T:
    if not get_string(variable).strip():
        return default
    with suppress(ValueError, ImproperlyConfigured):
        value: int = env.int(variable)
        if value >= least:
            return value
    raise ImproperlyConfigured(f"{variable} must be a whole number, {least} or more.")


def parse_public_url(url: str) -> Origin | None:
    if not url:
        return None
    problem = ImproperlyConfigured("TAGSITE_URL must look like https://HOST, with no path.")
    try:
        address, parts = parse_origin(url), urlsplit(url)
    except ValueError:
        raise problem from None
    if parts.path.strip("/") or parts.query or parts.username:
        raise problem
    return address


def get_s3_settings(url: str) -> dict[str, Any]:
    """An entry of Django's `STORAGES`."""
    parts = urlsplit(url)
    if parts.scheme != "s3" or not parts.netloc or parts.query or {"@", ":"} & set(parts.netloc):
        raise ImproperlyConfigured("TAGSITE_STORAGE_URL must look like s3://BUCKET[/FOLDER].")
    # A site that shares its files has many homes, and may lose any of them.
    if missing := [key.variable for key in KEYS if not get_string(key.variable)]:
        raise ImproperlyConfigured(
            f"With TAGSITE_STORAGE_URL, set {' and '.join(missing)}, the same on every machine."
        )
    require_modules("TAGSITE_STORAGE_URL", "storages", "boto3")
    return {
        "BACKEND": "tagsite.core.s3.Bucket",
        "OPTIONS": {"bucket_name": parts.netloc, "location": parts.path.strip("/")},
    }


def get_mailer_settings(url: str) -> dict[str, Any]:
    """An entry of Django's `MAILERS`."""
    if not url:
        return {"BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    error = ImproperlyConfigured("EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:PORT.")
    try:
        config = env.email_url_config(url)
    except ValueError, ImproperlyConfigured:
        raise error from None
    if config["EMAIL_BACKEND"] != SMTP_BACKEND or not config["EMAIL_HOST"] or "OPTIONS" in config:
        raise error
    return {
        "BACKEND": SMTP_BACKEND,
        "OPTIONS": {
            "host": config["EMAIL_HOST"],
            "port": config["EMAIL_PORT"],
            "username": config["EMAIL_HOST_USER"] or "",
            "password": config["EMAIL_HOST_PASSWORD"] or "",
            "use_tls": config.get("EMAIL_USE_TLS", False),
            "use_ssl": config.get("EMAIL_USE_SSL", False),
            "timeout": SMTP_TIMEOUT_SECONDS,
        },
    }


def get_logging_settings(log_format: str, level: str) -> dict[str, Any]:
    """Django's `LOGGING`."""
    formatters = {
        "plain": {"()": "tagsite.deployment.log_formatters.PlainFormatter"},
        "json": {"()": "tagsite.deployment.log_formatters.JSONFormatter"},
    }
    if log_format not in formatters:
        raise ImproperlyConfigured("TAGSITE_LOG_FORMAT must be plain or json.")
    if level not in ("INFO", "WARNING", "ERROR"):
        raise ImproperlyConfigured("TAGSITE_LOG_LEVEL must be info, warning or error.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {log_format: formatters[log_format]},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": log_format}},
        "root": {"handlers": ["console"], "level": level},
        "loggers": {
            "django": {"handlers": [], "level": level},
            "django.request": {"level": "ERROR"},
            # Left alone, gunicorn and Celery would add handlers of their own, which redact nothing.
            "celery.task": {"handlers": ["console"], "propagate": False},
            "gunicorn.error": {"handlers": ["console"], "propagate": False},
            "multiprocessing": {"handlers": ["console"], "propagate": False, "level": "ERROR"},
        },
    }


def require_modules(variable: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ImproperlyConfigured(
            f"{variable} needs more libraries: install tagsite[cluster], or `make cluster`."
        )
