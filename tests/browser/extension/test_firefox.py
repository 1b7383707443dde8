"""The main flow in Firefox, with its real popup and prompts, and with both sites on HTTPS."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tagsite.research.models import Outcome
from tests.browser.embedded.example_host import get_logged_actions
from tests.browser.embedded.tag_controls import CONTROLS, FormHandler, render_form
from tests.support import programs

pytestmark = pytest.mark.django_db(transaction=True)

# These scripts run in the browser's own window.
OPEN_POPUP = """
  const { extension } = WebExtensionPolicy.getByID(arguments[0]);
  extension.apiManager.global.browserActionFor(extension).triggerAction(window);
"""
# WebDriver cannot switch to a popup, and without a window manager X input does not reach it.
CLICK_PICK_BUTTON = """
  const { browsingContext } = document.querySelector(".webextension-popup-browser");
  const script = "window.windowUtils.setHandlingUserInput(true); "
    + "document.getElementById('tags').click()";
  return browsingContext.currentWindowGlobal.getActor("MarionetteCommands")
    .executeScript(script, [], { sandboxName: "system", timeout: 30000 });
"""
ALLOW_PERMISSION = """
  const prompt = document.getElementById("addon-webext-permissions-notification");
  if (PopupNotifications.panel.state !== "open" || !prompt) return false;
  prompt.button.click();
  return true;
"""


@contextmanager
def serve_https(server, directory):
    """Run `server` with a self-signed certificate, and yield its port."""
    path = directory / "certificate.pem"
    if not path.exists():
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=x"
        subprocess.run([*command.split(), "-keyout", path, "-out", path], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def urls(tmp_path, settings):
    """The URLs of Tagsite and of a form with Tagify."""
    settings.ALLOWED_HOSTS = ["localhost"]
    tagsite = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    tagsite.set_app(WSGIHandler())
    site = SimpleNamespace(html=render_form(CONTROLS["tagify"].markup, CONTROLS["tagify"].script))
    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(FormHandler, site))
    with serve_https(tagsite, tmp_path) as tagsite_port, serve_https(host, tmp_path) as host_port:
        yield f"https://localhost:{tagsite_port}", f"https://127.0.0.1:{host_port}"


@pytest.fixture
def firefox(desktop):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.accept_insecure_certs = True
    options.set_preference("security.notification_enable_delay", 0)
    service = webdriver.FirefoxService(
        str(programs.ensure_installed("geckodriver") / "geckodriver"),
        service_args=["--allow-system-access"],
        env=desktop.environment,
    )
    with webdriver.Firefox(options, service) as driver:
        driver.implicitly_wait(30)
        yield driver


def test_from_connecting_to_a_logged_save(token, urls, desktop, firefox, extension):
    tagsite_url, host_url = urls

    def wait_until(condition):
        return WebDriverWait(firefox, 60, poll_frequency=0.1).until(lambda _: condition())

    def run_in_browser_window(script, *arguments):
        with firefox.context(firefox.CONTEXT_CHROME):
            return firefox.execute_script(script, *arguments)

    def find_element(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def switch_to_options_page():
        firefox.switch_to.window(firefox.window_handles[-1])
        return firefox.current_url.endswith("options.html")

    extension_id = firefox.install_addon(f"{extension}.zip", temporary=True)
    wait_until(switch_to_options_page)
    find_element("#address").send_keys(tagsite_url)
    find_element("#token").send_keys(token)
    find_element(".primary").click()
    wait_until(lambda: run_in_browser_window(ALLOW_PERMISSION))
    wait_until(lambda: find_element("#message").text == f"Connected to {tagsite_url}.")

    firefox.switch_to.new_window("tab")
    firefox.get(host_url)
    run_in_browser_window(OPEN_POPUP, extension_id)
    wait_until(desktop.is_popup_ready)
    run_in_browser_window(CLICK_PICK_BUTTON)
    wait_until(lambda: run_in_browser_window(ALLOW_PERMISSION))
    find_element("tagsite-picker")
    find_element(".tagify__input").click()
    find_element("tagsite-tags")

    firefox.refresh()
    panel = find_element("tagsite-tags").shadow_root  # WebDriver can enter a closed root.
    panel.find_element(By.CSS_SELECTOR, "[aria-label='Reject storm']").click()
    panel.find_element(By.CSS_SELECTOR, "[aria-label='Accept thunder']").click()
    wait_until(lambda: "thunder" in find_element("#tags").get_property("value"))
    find_element("form button").click()
    wait_until(lambda: "/saved" in firefox.current_url)
    values = parse_qs(urlsplit(firefox.current_url).query)["tags"]
    assert CONTROLS["tagify"].parse_values(values) == ["rain", "thunder"]
    assert wait_until(Outcome.objects.first).origins == ["earlier", "suggested"]
    wait_until(lambda: get_logged_actions() == [("reject", "storm"), ("accept", "thunder")])
