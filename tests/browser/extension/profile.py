"""The packed extension in a Chromium profile of its own."""

import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.site_pages import get_button, wait_until


class Profile:
    """Headless, unless it is given a `desktop`."""

    def __init__(self, chromium, directory, extension, desktop=None):
        self.chromium, self.directory, self.extension = chromium, directory, extension
        self.desktop = desktop
        self.errors = []
        self.start()

    def start(self):
        self.context = self.chromium.launch_persistent_context(
            self.directory,
            executable_path=shutil.which("chromium"),
            channel="chromium",  # The headless shell has no extensions.
            args=[f"--load-extension={self.extension}", "--enable-unsafe-extension-debugging"],
            ignore_default_args=["--disable-extensions"],
            headless=not self.desktop,
            env=self.desktop and self.desktop.environment,
        )
        self.context.set_default_timeout(30_000)
        self.context.on("weberror", lambda failure: self.errors.append(failure.error))
        [self.worker] = wait_until(self.context.pages[0], lambda: self.context.service_workers)
        self.id = urlsplit(self.worker.url).hostname

    def open_page(self, url):
        """Open `url`, or the extension's page of that name."""
        page = self.context.new_page()
        page.goto(url if "://" in url else f"chrome-extension://{self.id}/{url}")
        return page

    def grant_hosts(self, *urls):
        """Grant host permissions in the browser's settings, so that no prompt appears."""
        # Any document of this origin has the API, and the settings page itself is slow to load.
        page = self.open_page("chrome://extensions/strings.m.js")
        for url in urls:
            arguments = [self.id, f"http://{urlsplit(url).hostname}/*"]
            page.evaluate("(args) => chrome.developerPrivate.addHostPermission(...args)", arguments)
        page.close()

    def connect(self, url, token):
        """Submit the options form, and return its page."""
        page = self.open_page("options.html")
        page.get_by_label("Tagsite address").fill(url)
        page.get_by_label("Personal token").fill(token)
        get_button(page, "Connect").click()
        return page

    def click_toolbar_button(self, page):
        page.bring_to_front()
        session = self.context.browser.new_browser_cdp_session()
        tabs = session.send("Target.getTargets", {"filter": [{"type": "tab"}]})["targetInfos"]
        [tab_id] = [tab["targetId"] for tab in tabs if tab["url"] == page.url]
        session.send("Extensions.triggerAction", {"id": self.id, "targetId": tab_id})

    def open_popup_in_tab(self, page):
        """Open the popup of `page` in a background tab, where Playwright can drive it."""
        popup = self.context.new_page()
        self.click_toolbar_button(page)
        popup.goto(f"chrome-extension://{self.id}/popup.html")
        return popup

    def start_picking(self, page, role="tag", delimiter=None):
        popup = self.open_popup_in_tab(page)
        if delimiter:
            popup.get_by_role("combobox").select_option(label=delimiter)
        popup.get_by_role("button", name=f"{role} field").click()
        expect(page.locator("tagsite-picker")).to_be_attached()

    def pick_field(self, page, selector, **options):
        self.start_picking(page, **options)
        page.locator(selector).click()
        expect(page.locator("tagsite-picker")).to_have_count(0)


def find_box(page, name, role="button"):
    """Return a node's box model. Unlike selectors, the accessibility tree enters closed roots."""
    session = page.context.new_cdp_session(page)
    root_id = session.send("DOM.getDocument")["root"]["nodeId"]
    query = {"nodeId": root_id, "accessibleName": name, "role": role}
    nodes = wait_until(page, lambda: session.send("Accessibility.queryAXTree", query)["nodes"])
    return session.send("DOM.getBoxModel", {"backendNodeId": nodes[0]["backendDOMNodeId"]})["model"]


def click_button(page, name):
    left, top, *_ = find_box(page, name)["border"]
    page.mouse.click(left + 8, top + 8)
