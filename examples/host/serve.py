"""An example site that embeds Tagsite's widget. It needs only Python; see docs/embedding.md."""

import argparse
import csv
import hmac
import html
import json
import os
import time
import urllib.request
import uuid
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qsl

DIRECTORY = Path(__file__).parent


@dataclass
class Settings:
    tagsite: str
    public_key: str
    secret_key: str = ""
    user: str = "u1"  # A real site takes this from its own session.


def sign(secret_key: str, user: str, resource: str = "") -> str:
    expires = int(time.time()) + 24 * 3600
    message = f"{expires}\n{user}\n{resource}"
    return f"{expires}.{hmac.digest(secret_key.encode(), message.encode(), 'sha256').hex()}"


def sync_resource(settings: Settings, form: dict[str, str]) -> None:
    """Send the saved tags to Tagsite. A real site does this in a retried background job."""
    [tags] = csv.reader([form.get("tags", "")], delimiter=";", skipinitialspace=True)
    payload = {
        "external_id": str(uuid.uuid4()),
        "user": settings.user,
        "title": form.get("title", ""),
        "tags": tags,
        "tagging": form.get("tagging"),
    }
    request = urllib.request.Request(
        f"{settings.tagsite}/api/v1/external/resources/",
        json.dumps(payload).encode(),
        {"Authorization": f"Bearer {settings.secret_key}", "Content-Type": "application/json"},
        method="PUT",
    )
    urllib.request.urlopen(request, timeout=5).close()


class HostHandler(BaseHTTPRequestHandler):
    def __init__(self, settings: Settings, *args: Any) -> None:
        self.settings = settings
        super().__init__(*args)

    def do_GET(self) -> None:
        if self.path == "/page.css":
            self.send_text((DIRECTORY / "page.css").read_text(), "text/css")
        else:
            self.send_page("This page stands for your own site.")

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        try:
            if self.settings.secret_key:
                sync_resource(self.settings, form)
        except OSError as error:
            self.log_error("The sync with Tagsite failed: %s", error)
        self.send_page(f"Saved: {form.get('tags', '')}")

    def send_page(self, notice: str) -> None:
        settings = self.settings
        values = {
            "tagsite": settings.tagsite,
            "public_key": settings.public_key,
            "user": settings.user,
            "signature": settings.secret_key and sign(settings.secret_key, settings.user),
            "consent": str(self.path.endswith("?consent=true")).lower(),
            "notice": notice,
        }
        page = Template((DIRECTORY / "page.html").read_text())
        self.send_text(page.substitute({name: html.escape(text) for name, text in values.items()}))

    def send_text(self, text: str, media_type: str = "text/html") -> None:
        tagsite = self.settings.tagsite
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header(
            "Content-Security-Policy",
            f"default-src 'none'; script-src {tagsite}; connect-src {tagsite}; style-src 'self'; "
            "img-src data:; require-trusted-types-for 'script'",
        )
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_key")
    parser.add_argument("--tagsite", default="http://localhost:8000")
    parser.add_argument("--port", type=int, default=8001)
    args = parser.parse_args()
    settings = Settings(args.tagsite.rstrip("/"), args.public_key, os.getenv("HOST_SECRET_KEY", ""))
    print(f"Open http://localhost:{args.port}/")
    ThreadingHTTPServer(("127.0.0.1", args.port), partial(HostHandler, settings)).serve_forever()
