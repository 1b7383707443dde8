from collections.abc import Mapping
from typing import IO, Any

import msgspec
from django.utils.translation import gettext as _
from rest_framework import exceptions, parsers

MAX_DEPTH = 20


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        depth_error = exceptions.ParseError(_("JSON may be nested %d deep at most.") % MAX_DEPTH)
        try:
            body = msgspec.json.decode(stream.read())
        except RecursionError:
            raise depth_error from None
        except ValueError as error:
            raise exceptions.ParseError(str(error)) from None
        if _exceeds_depth(MAX_DEPTH, body):
            raise depth_error
        return body


def _exceeds_depth(depth: int, value: Any) -> bool:
    if not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_exceeds_depth(depth - 1, item) for item in items)
