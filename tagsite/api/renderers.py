from typing import Any

import msgspec
from rest_framework import renderers
from rest_framework.utils.encoders import JSONEncoder


class JSONRenderer(renderers.JSONRenderer):
    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None
    ) -> bytes:
        return b"" if data is None else msgspec.json.encode(data, enc_hook=_encode_value)


def _encode_value(value: Any) -> Any:
    """Encode what msgspec cannot, such as lazy translations and subclasses of `str`."""
    return str.__str__(value) if isinstance(value, str) else JSONEncoder().default(value)
