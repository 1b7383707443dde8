"""The widget on a static page under a strict policy, with a mocked API."""

from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from tests.browser.site_pages import get_button, serve_http, wait_until
from tests.browser.widget.mock_api import MockApi
from tests.support.programs import ROOT

ATTACH_SCRIPT = """(options) => {
  window.widget = attach(document.querySelector("#tags"), {
    title: document.querySelector("#title"),
    logging: true,
    onChange: (state) => changes.push(state),
    ...options,
  });
}"""


class WidgetPage:
    """The page object of the widget."""

    def __init__(self, page, host_url):
        self.page = page
        self.api = MockApi()
        self.text_box = page.get_by_role("combobox", name="Your tags")
        self.chips = page.locator(".chip bdi")
        self.suggestions = page.locator(".pills bdi")
        page.route("**/api/v1/**", self.api.handle_route)
        page.goto(host_url)

    def attach(self, **options):
        self.page.evaluate(ATTACH_SCRIPT, options)
        return self

    def attach_and_wait(self, **options):
        self.attach(**options)
        expect(self.suggestions.first).to_be_visible()
        self.wait_for_frames()
        return self

    def get_button(self, name):
        return get_button(self.page, name)

    def type_tag(self, text):
        self.text_box.fill(text)
        self.text_box.press("Enter")

    def paste_text(self, text):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
        self.text_box.press("ControlOrMeta+v")

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def wait_for_frames(self):
        """Wait for rendering, and for the IntersectionObserver callbacks that follow it."""
        self.evaluate(
            "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
        )

    def wait_until(self, condition):
        wait_until(self.page, condition)

    def get_events(self, *kinds):
        """Return the logged events of `kinds` as (kind, tag or count, list id), deduplicated."""
        self.wait_for_frames()
        self.evaluate("widget.flush()")
        sent = {e["id"]: e for body in self.api.requests["events"] for e in body["events"]}
        return [
            (event["kind"], event.get("tag", event.get("count")), event["list"])
            for event in sent.values()
            if event["kind"] in kinds
        ]


@pytest.fixture(scope="session")
def host_url():
    with serve_http(partial(SimpleHTTPRequestHandler, directory=ROOT)) as url:
        yield f"{url}/tests/browser/widget/host/"


@pytest.fixture
def field(page, host_url):
    return WidgetPage(page, host_url)


@pytest.fixture
def phone(new_page, host_url):
    viewport = {"width": 360, "height": 740}
    return WidgetPage(new_page(viewport=viewport, has_touch=True, is_mobile=True), host_url)
