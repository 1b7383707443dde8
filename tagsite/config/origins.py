"""A site's origin, written as a browser writes it in the Origin header."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    host: str
    origin: str
    is_https: bool


def parse_origin(url: str) -> Origin:
    """Raise `ValueError` unless `url` is http or https, with a valid host and port."""
    parts = urlsplit(url.strip())
    host = (parts.hostname or "").encode("idna").decode()
    if parts.scheme not in DEFAULT_PORTS or not re.fullmatch(r"[a-z0-9_.:-]{1,253}", host):
        raise ValueError(url)
    host = f"[{host}]" if ":" in host else host
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return Origin(host, f"{parts.scheme}://{host}{port}", parts.scheme == "https")
