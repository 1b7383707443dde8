"""Forms with real third-party tag controls, which `make test` installs from tests/package.json."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.browser.site_pages import serve_http
from tests.support.programs import ROOT

NODE_MODULES = ROOT / "tests/node_modules"
ASSETS = {
    "Tagify": ["@yaireo/tagify/dist/tagify.css", "@yaireo/tagify/dist/tagify.js"],
    "select2": [
        "select2/dist/css/select2.css",
        "jquery/dist/jquery.min.js",
        "select2/dist/js/select2.min.js",
    ],
    "TomSelect": [
        "tom-select/dist/css/tom-select.css",
        "tom-select/dist/js/tom-select.complete.min.js",
    ],
    "Quill": ["quill/dist/quill.core.css", "quill/dist/quill.js"],
}
FIELD_ATTRIBUTES = 'id="tags" name="tags" data-tagsite'
INPUT = f'<input {FIELD_ATTRIBUTES} value="rain">'
SELECT = f"<select {FIELD_ATTRIBUTES} multiple><option selected>rain</option></select>"


@dataclass(frozen=True)
class Control:
    markup: str
    script: str = ""
    selector: str = "#tags"  # The visible control.
    text_box: str | None = None  # Where the user types a tag.
    parse_values: Callable = list  # From the submitted values to tags.


def split_value(values):
    [value] = values
    return value.split(",")


def parse_tagify_value(values):
    [value] = values
    return [item["value"] for item in json.loads(value)]


CONTROLS = {
    "tagify": Control(INPUT, "new Tagify(tags)", ".tagify", ".tagify__input", parse_tagify_value),
    # Without a global jQuery, as on a page that bundles it.
    "select2": Control(
        SELECT,
        "jQuery.noConflict(true)(tags).select2({ tags: true, width: '100%' })",
        ".select2-selection",
        ".select2-search__field",
    ),
    "tom-select": Control(
        SELECT, "new TomSelect(tags, { create: true })", ".ts-control", ".ts-control input"
    ),
    "tom-select-input": Control(
        INPUT,
        "new TomSelect(tags, { create: true })",
        ".ts-control",
        ".ts-control input",
        split_value,
    ),
    "select": Control(SELECT),
    "textarea": Control(f"<textarea {FIELD_ATTRIBUTES}>rain</textarea>", parse_values=split_value),
}


def render_form(markup, script="", head=""):
    """Return a page whose form submits by GET. It loads each library that `script` names."""
    paths = [path for name, paths in ASSETS.items() if name in script for path in paths]
    assets = "".join(
        f'<script src="/{path}"></script>'
        if path.endswith(".js")
        else f'<link rel="stylesheet" href="/{path}">'
        for path in paths
    )
    return f"""<!doctype html><meta charset="utf-8"><title>Form</title>
    <meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">{assets}{head}
    <form action="/saved"><p><label for="tags">Tags</label></p>{markup}<p><button>Save</button></p>
    </form><script>{script}</script>"""


def submit_form(page):
    """Click Save, and return the submitted values of `tags`."""
    page.wait_for_timeout(150)  # Tagify writes its input after a debounce of 100 ms.
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/saved?*")
    return parse_qs(urlsplit(page.url).query).get("tags", [])


class FormHandler(SimpleHTTPRequestHandler):
    def __init__(self, site, *args):
        self.site = site
        super().__init__(*args, directory=NODE_MODULES)

    def do_GET(self):
        path = urlsplit(self.path).path
        if path not in ("/", "/saved"):
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.site.html.encode() if path == "/" else b"Saved")


@pytest.fixture
def form_site():
    """A site that serves its `html` at its `url`."""
    assert NODE_MODULES.exists(), "Run `make browser` to install tests/package.json."
    site = SimpleNamespace(html="")
    with serve_http(partial(FormHandler, site)) as site.url:
        yield site
