"""Fixtures for Chromium. A test fails if a page throws or breaks its Content-Security-Policy."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MILLISECONDS = 15_000
REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => {
  reportError(new Error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`));
}, true);
"""


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """Wait for the live server's last requests before the database is flushed."""
    if (browser := (item.funcargs or {}).get("browser")) and "live_server" in item.funcargs:
        for context in browser.contexts:
            context.close()
        for thread in threading.enumerate():
            if "process_request_thread" in thread.name:
                thread.join(timeout=5)


@pytest.fixture(scope="session")
def browser():
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, where Django would refuse to query.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        # Without its toolbars and tabs, Chromium takes half the time.
        executable = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=executable)
        expect.set_options(timeout=TIMEOUT_MILLISECONDS)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Return a factory of pages that share no cookies. It takes Playwright's context options."""
    contexts, errors = [], []

    def open_page(**options):
        context = browser.new_context(**{"locale": "en-US", **options})
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda failure: errors.append(failure.error))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors, "\n".join(error.stack or error.message for error in errors)


@pytest.fixture
def page(new_page):
    return new_page()
