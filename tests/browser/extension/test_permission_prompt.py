"""The first use on a site, with Chromium's real popup and permission prompt."""

import pytest
from playwright.sync_api import expect

from tests.browser.extension.profile import click_button
from tests.browser.site_pages import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("is_allowed", [True, False], ids=["allow", "deny"])
def test_the_first_pick_works(desktop, profile, live_server, host, token, is_allowed):
    def is_prompt_open():
        """The prompt dims the page, whose background is white."""
        return desktop.take_screenshot().getpixel((40, 700)) != (255, 255, 255)

    def is_screen_stable():
        """Chromium ignores input while the prompt appears, and for half a second after."""
        screenshot = desktop.take_screenshot()
        page.wait_for_timeout(1000)
        return desktop.take_screenshot() == screenshot

    profile.grant_hosts(live_server.url)
    options = profile.connect(live_server.url, token)
    expect(options.get_by_role("status")).to_contain_text("Connected to")
    page = profile.open_page(host.url)
    profile.click_toolbar_button(page)
    wait_until(page, lambda: desktop.is_popup_ready() and not is_prompt_open())
    desktop.press_key("Return")  # On "Pick the tag field".
    wait_until(page, is_prompt_open)
    wait_until(page, is_screen_stable)
    if is_allowed:
        screenshot = desktop.take_screenshot()
        desktop.press_key("Tab")  # From Deny to Allow.
        wait_until(page, lambda: desktop.take_screenshot() != screenshot)
    desktop.press_key("space")
    wait_until(page, lambda: not is_prompt_open())

    expect(page.locator("tagsite-picker")).to_be_attached()
    page.locator("#tags").click()
    expect(page.locator("tagsite-tags")).to_be_visible()
    page.keyboard.type("rain")
    click_button(page, "Accept storm")
    expect(page.locator("#tags")).to_have_value("rain, storm, ")
    origins = profile.worker.evaluate("chrome.permissions.getAll()")["origins"]
    assert ("http://127.0.0.1/*" in origins) == is_allowed

    page.reload()
    if not is_allowed:
        page.wait_for_timeout(500)
        expect(page.locator("tagsite-tags")).to_have_count(0)
        profile.click_toolbar_button(page)
    expect(page.locator("tagsite-tags")).to_be_visible()
