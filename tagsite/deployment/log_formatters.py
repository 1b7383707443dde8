"""Log formatters that redact the places where users' text, keys and passwords can appear.

Those are URLs, exceptions' messages, and the text that libraries put into their warnings.
Both formats render the fields of `get_redacted_fields`, and read nothing else from a record.
"""

import logging
import os
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from django.http import HttpRequest

REDACTED = "…"
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
# Named arguments of Celery's messages about tasks.
SAFE_ARGUMENT_NAMES = {"name", "id", "description"}
PLAIN_DETAILS = ("method", "route", "status_code", "seconds")


def get_route(request: HttpRequest) -> str:
    """The address's pattern, such as /resources/<int:pk>/."""
    return f"/{request.resolver_match.route}" if request.resolver_match else "other"


def get_method(request: HttpRequest) -> str:
    return request.method if request.method in METHODS else "other"


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return msgspec.json.encode(get_redacted_fields(record)).decode()


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = get_redacted_fields(record)
        header = "{time:%Y-%m-%d %H:%M:%S} {level} {logger}: {message}".format_map(fields)
        details = [f"{name}={fields[name]}" for name in PLAIN_DETAILS if name in fields]
        lines = [" ".join([header, *details])]
        if "error" in fields:
            frames = [f"  {frame}" for frame in fields["traceback"]]
            lines += ["Traceback (most recent call last):", *frames, fields["error"]]
        return "\n".join(lines)


def get_redacted_fields(record: logging.LogRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC),
        "level": record.levelname,
        "logger": record.name,
        "process": record.process,
        "message": _redact_message(record),
    }
    if isinstance(request := getattr(record, "request", None), HttpRequest):
        fields |= {"method": get_method(request), "route": get_route(request)}
    for name in ("status_code", "seconds"):
        if hasattr(record, name):
            fields[name] = getattr(record, name)
    if record.exc_info and (error := record.exc_info[1]):
        fields["error"] = _describe_error(error)
        fields["traceback"] = [
            f"{frame.filename}:{frame.lineno} {frame.name}"
            for frame in traceback.extract_tb(record.exc_info[2])
        ]
    return fields


def _redact_message(record: logging.LogRecord) -> str:
    # Django and gunicorn quote the request in these messages.
    if record.name == "django.request":
        return "A request failed"
    if record.name.startswith("django.security.") or (
        record.name == "gunicorn.error" and str(record.msg).startswith("Invalid request")
    ):
        return "Refused a request"
    if not isinstance(record.msg, str):
        return str(_redact_argument(record.msg, is_safe=False))
    if not record.args:
        return record.msg
    is_safe = record.name.startswith("tagsite.") or record.levelno <= logging.INFO
    if isinstance(record.args, Mapping):
        return record.msg % {
            name: _redact_argument(argument, is_safe or name in SAFE_ARGUMENT_NAMES)
            for name, argument in record.args.items()
        }
    return record.msg % tuple(_redact_argument(argument, is_safe) for argument in record.args)


def _redact_argument(argument: object, is_safe: bool) -> object:
    if isinstance(argument, BaseException):
        return _describe_error(argument)
    return argument if is_safe or isinstance(argument, int | float) else REDACTED


def _describe_error(error: BaseException) -> str:
    """The class of `error` and of its cause, and the meaning of its errno."""
    name = type(error).__name__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        name += f" ({os.strerror(error.errno)})"
    return f"{name} from {type(error.__cause__).__name__}" if error.__cause__ else name
