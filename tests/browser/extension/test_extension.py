"""The extension on the example site, which here has no key and so no widget of its own."""

import pytest
from django.db import OperationalError
from playwright.sync_api import expect

from tagsite.apikeys import keys
from tagsite.catalog.models import Key, Resource, Tag
from tagsite.research.event_log import writer
from tagsite.research.models import Outcome
from tagsite.suggestions import serving
from tests.browser.embedded.example_host import get_logged_actions
from tests.browser.extension.profile import click_button, find_box
from tests.browser.site_pages import get_button, wait_until

pytestmark = pytest.mark.django_db(transaction=True)

GET_OUTBOX_KINDS = """new Promise((resolve) => {
  indexedDB.open("tagsite").onsuccess = ({ target }) => {
    const all = target.result.transaction("outbox").objectStore("outbox").getAll();
    all.onsuccess = () => resolve(all.result.flatMap(({ events }) => events.map((e) => e.kind)));
  };
})"""


def call_as_content_script(page, operation):
    session, contexts = page.context.new_cdp_session(page), []
    session.on("Runtime.executionContextCreated", lambda event: contexts.append(event["context"]))
    session.send("Runtime.enable")
    [context] = [context["id"] for context in contexts if context["name"] == "Tagsite"]
    expression = f"chrome.runtime.sendMessage({{operation: '{operation}'}})"
    options = {"contextId": context, "awaitPromise": True, "returnByValue": True}
    return session.send("Runtime.evaluate", {"expression": expression, **options})["result"][
        "value"
    ]


@pytest.fixture
def page(profile, live_server, host, token):
    """The host's page, once the extension is connected and its tag field is picked."""
    profile.grant_hosts(live_server.url, host.url)
    options = profile.connect(live_server.url, token[:-1])
    expect(options.get_by_role("status")).to_contain_text("unknown or revoked")
    options.get_by_label("Personal token").fill(token)
    get_button(options, "Connect").click()
    expect(options.get_by_role("status")).to_contain_text("Connected to")
    page = profile.open_page(host.url)
    profile.pick_field(page, "#tags", delimiter="A semicolon")
    expect(page.locator("tagsite-tags")).to_be_visible()
    return page


def test_from_picking_a_field_to_a_logged_accept_and_reject(profile, page):
    page.reload()
    expect(page.locator("tagsite-tags")).to_be_visible()
    page.locator("#tags").fill("rain;my own")
    click_button(page, "Reject storm")
    click_button(page, "Accept thunder")
    expect(page.locator("#tags")).to_have_value("rain;my own; thunder; ")
    assert page.evaluate("document.querySelector('tagsite-tags').shadowRoot") is None
    for operation in ("getStatus", "activateSite", "disconnect", "constructor"):
        assert "Unknown operation" in call_as_content_script(page, operation)["error"]["message"]
    get_button(page, "Save").click()
    expect(page.get_by_text("Saved:")).to_have_text("Saved: rain;my own; thunder")

    outcome = wait_until(page, Outcome.objects.first)
    assert (outcome.tagging.client, outcome.is_confirmed) == ("extension", False)
    assert outcome.origins == ["typed", "typed", "suggested"]
    wait_until(page, lambda: ("accept", "thunder") in get_logged_actions())
    assert get_logged_actions() == [
        ("typed", "rain"),
        ("typed", "my own"),
        ("reject", "storm"),
        ("accept", "thunder"),
    ]
    assert not Tag.objects.filter(key="my own")
    assert not Resource.objects.filter(source=None)

    keys.revoke_keys(Key.objects.all())
    page.locator("#tags").fill("rain")
    error_message = "Tagsite refused the token. Enter a new one in the extension's settings."
    assert find_box(page, error_message, "StaticText")

    get_button(profile.open_popup_in_tab(page), "Forget this site").click()
    expect(page.locator("tagsite-tags")).to_have_count(0)
    scripts = "chrome.scripting.getRegisteredContentScripts()"
    wait_until(page, lambda: profile.worker.evaluate(scripts) == [])
    granted = profile.worker.evaluate("chrome.permissions.getAll()")
    assert granted["origins"] == ["http://localhost/*"]


def test_only_picked_text_is_sent_and_unsent_events_survive_a_restart(profile, page, monkeypatch):
    titles, suggest = [], serving.suggest
    monkeypatch.setattr(serving, "suggest", lambda q: titles.append(q.title) or suggest(q))
    page.locator("#title").fill("On the roof")
    page.locator("#tags").fill("rain")
    find_box(page, "Accept thunder")
    assert set(titles) == {""}
    profile.pick_field(page, "#title", role="title")
    wait_until(page, lambda: "On the roof" in titles)

    failed_kinds = []

    def raise_database_error(tagging, events, **options):
        failed_kinds.extend(event["kind"] for event in events)
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(writer, "record_events", raise_database_error)
        click_button(page, "Accept thunder")
        expect(page.locator("#tags")).to_have_value("rain; thunder")
        wait_until(
            page, lambda: "accept" in profile.worker.evaluate(GET_OUTBOX_KINDS) and failed_kinds
        )
        profile.context.close()
    assert ("accept", "thunder") not in get_logged_actions()
    profile.start()
    wait_until(profile.context.pages[0], lambda: ("accept", "thunder") in get_logged_actions())
