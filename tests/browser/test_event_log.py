"""The log of the upload and edit pages, across reloads, closed tabs and a lost network."""

import pytest
from playwright.sync_api import expect

from tagsite.catalog.models import Post
from tagsite.research.event_log import reader
from tagsite.research.event_log.attribution import Attribution
from tagsite.research.models import Event, Tagging
from tests.browser.site_pages import (
    DESKTOP,
    add_files,
    get_button,
    get_chips,
    sign_in,
    type_tags,
    wait_until,
)
from tests.support import media_samples

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def page(new_page, live_server, owner, weather):
    """The upload page with one draft, tagged rain."""
    page = new_page(**DESKTOP)
    sign_in(page, live_server.url)
    add_files(page, {"take.wav": media_samples.create_wav()})
    expect(page.get_by_text("Uploaded. Kept as a draft.")).to_be_visible()
    type_tags(page, "rain,")
    expect(get_button(page, "Accept thunder")).to_be_visible()
    return page


def get_clicks():
    events = Event.objects.filter(kind__in=["accept", "reject"])
    return list(events.order_by("client_time").values_list("kind", "key"))


def get_results():
    """Return each tagging's saved and suggested tag counts."""
    records = reader.iter_records(Tagging.objects.order_by("started_at"))
    return [(result := Attribution(record).count_outcome()) and result[:2] for record in records]


def count_stored_events(page):
    return page.evaluate("Object.keys(localStorage).filter((key) => /-events:/.test(key)).length")


def save(page):
    get_button(page, "Save").click()
    expect(page.get_by_role("heading", name="take.wav", level=1)).to_be_visible()


def test_a_rejection_accepted_after_a_reload_is_one_accept(page):
    get_button(page, "Reject storm").click()
    wait_until(page, lambda: Post.objects.filter(rejected=["storm"]).exists())
    page.reload()
    get_button(page, "Rejected").click()
    get_button(page, "Accept storm").click()
    save(page)
    assert get_clicks() == [("reject", "storm"), ("accept", "storm")]
    assert Event.objects.get(kind="accept").impression is not None
    assert get_results() == [(2, 1)]


def test_offline_events_survive_a_closed_tab_and_are_logged_once(page):
    context, url = page.context, page.url
    context.set_offline(True)
    # Unlike `set_offline`, this also stops the keepalive request of a closing page.
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()) }")
    get_button(page, "Accept thunder").click()
    get_button(page, "Reject storm").click()
    page.close()
    assert get_clicks() == []

    context.set_offline(False)
    page = context.new_page()
    page.goto(url)
    expect(get_chips(page)).to_have_text(["rain", "thunder"])
    wait_until(page, get_clicks)
    save(page)
    assert get_clicks() == [("accept", "thunder"), ("reject", "storm")]
    assert get_results() == [(2, 1)]
    page.goto(url)
    wait_until(page, lambda: count_stored_events(page) == 0)
    assert len(get_clicks()) == 2


def test_a_reloaded_edit_continues_its_tagging(page):
    save(page)
    page.get_by_role("link", name="Edit").click()
    get_button(page, "Accept thunder").click()
    page.reload()
    expect(get_chips(page)).to_have_text(["rain", "thunder"])
    save(page)
    wait_until(page, get_clicks)
    assert get_results() == [(1, 0), (1, 1)]
    assert list(Tagging.objects.order_by("started_at").values_list("is_edit", flat=True)) == [
        False,
        True,
    ]
