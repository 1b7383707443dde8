"""Helpers shared by the browser tests."""

import mimetypes
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.fixtures import PASSWORD

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}


@contextmanager
def serve_http(handler):
    """Yield the URL of a loopback server. pytest shows its log if a test fails."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def wait_until(page, condition):
    """Poll `condition` through `page`, so that its routes and events are handled meanwhile."""
    for _ in range(1000):
        if result := condition():
            return result
        page.wait_for_timeout(20)
    pytest.fail("The condition never held.")


def fits_viewport(page):
    """Compare with the viewport, because a phone's `innerWidth` grows with the page."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def sign_in(page, site, name="owner"):
    """Leaves the page on the upload form."""
    page.goto(f"{site}/upload/")
    page.get_by_label("Login").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign In").click()
    expect(page.get_by_role("heading", name="Upload")).to_be_visible()
    page.wait_for_load_state()


def add_files(page, files):
    """`files` maps each name to its content."""
    payloads = [
        {"name": name, "mimeType": mimetypes.guess_type(name)[0], "buffer": content}
        for name, content in files.items()
    ]
    page.locator("#files").set_input_files(payloads)


def get_form(page, name):
    return page.get_by_role("form", name=name, exact=True)


def get_tile(page, name):
    return page.locator(".draft-tile").filter(has=page.get_by_title(name, exact=True))


def open_form(page, name):
    get_tile(page, name).get_by_role("button").click()
    return get_form(page, name)


def get_private_checkbox(page):
    return page.get_by_role("checkbox", name="Private")


def wait_for_uploads(page, count):
    expect(page.get_by_text("Uploaded. Kept as a draft.")).to_have_count(count, timeout=60_000)


def get_button(container, name):
    return container.get_by_role("button", name=name, exact=True)


def type_tags(container, text):
    container.get_by_role("combobox", name="Tags").press_sequentially(text)


def get_chips(container):
    return container.locator(".chip bdi")
