"""The widget's modules as one classic script, for other sites' pages and for the extension."""

import hashlib
import re
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import etag, require_safe

STATIC: Path = settings.ASSETS / "static"
IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export (\{[^}]*\};\n)?", re.MULTILINE)


def bundle_modules(entry: str) -> str:
    """Concatenate `entry` and its imports in one scope. Their top-level names must differ."""
    modules: dict[Path, str] = {}

    def add_module(path: Path) -> None:
        if path not in modules:
            source = path.read_text(encoding="utf-8")
            for imported in IMPORT.findall(source):
                add_module((path.parent / imported).resolve())
            modules[path] = EXPORT.sub("", IMPORT.sub("", source))

    add_module(STATIC / entry)
    return "\n".join(['(() => {\n"use strict";', *modules.values(), "})();\n"])


@cache
def _build_embed_script() -> bytes:
    # Importing it starts a Go runtime, whose threads would not survive the web server's fork.
    import minify

    return str(minify.string("text/javascript", bundle_modules("widget/embed.js"))).encode()


@require_safe
@cache_control(public=True, max_age=3600)
@gzip_page
@etag(lambda request: hashlib.sha256(_build_embed_script()).hexdigest())
def serve_embed_script(request: HttpRequest) -> HttpResponse:
    response = HttpResponse(_build_embed_script(), content_type="text/javascript; charset=utf-8")
    response["Access-Control-Allow-Origin"] = "*"
    response["Cross-Origin-Resource-Policy"] = "cross-origin"
    return response
