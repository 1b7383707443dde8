"""Pages left open while the resource or the session changes elsewhere."""

import pytest
from playwright.sync_api import expect

from tagsite.catalog.models import Resource, Tag
from tests.browser.site_pages import (
    add_files,
    get_button,
    get_chips,
    get_form,
    get_private_checkbox,
    sign_in,
    type_tags,
    wait_until,
)
from tests.support import media_samples
from tests.support.fixtures import PASSWORD

pytestmark = pytest.mark.django_db(transaction=True)

CHANGES = "**/api/v1/resources/*/"


@pytest.fixture
def page(new_page, live_server, owner, weather):
    page = new_page()
    sign_in(page, live_server.url)
    return page


def open_tab(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def save_edit(page):
    get_button(page, "Save").click()
    expect(page.get_by_role("link", name="Edit")).to_be_visible()


def get_fields(owner, resource, *names):
    current = owner.get(f"/api/v1/resources/{resource['id']}/").json()
    return [current[name] for name in names]


def submit_login(tab, name):
    tab.get_by_label("Login").fill(name)
    tab.get_by_label("Password").fill(PASSWORD)
    get_button(tab, "Sign In").click()
    expect(tab.get_by_role("link", name="My uploads", exact=True)).to_be_visible()


def test_each_edit_tab_saves_only_its_own_changes(page, owner, live_server):
    resource = owner.save(["rain", "roof", "old"])
    first, second = (open_tab(page, f"{live_server.url}{resource['url']}edit/") for _ in range(2))
    get_private_checkbox(first).check()
    type_tags(first, "secret,")
    get_button(first, "Remove old").click()
    get_button(first, "Reject storm").click()
    save_edit(first)
    second.get_by_label("Title").fill("Retitled")
    type_tags(second, "wind,")
    get_button(second, "Remove roof").click()
    second.reload()
    expect(get_chips(second)).to_have_text(["rain", "secret", "wind"])
    save_edit(second)
    expected = ["Retitled", True, ["rain", "secret", "wind"], ["storm"]]
    assert get_fields(owner, resource, "title", "private", "tags", "rejected") == expected


@pytest.mark.parametrize("stays_private", [True, False])
def test_a_stale_private_checkbox_shows_a_conflict(page, owner, live_server, stays_private):
    resource = owner.save(["rain"], private=True)
    page.goto(f"{live_server.url}{resource['url']}edit/")
    owner.change(resource, private=False)
    type_tags(page, "secret,")
    get_button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="Private was switched off")).to_be_visible()
    assert get_fields(owner, resource, "tags", "private") == [["rain"], False]
    get_private_checkbox(page).set_checked(stays_private)
    save_edit(page)
    assert get_fields(owner, resource, "tags", "private") == [["rain", "secret"], stays_private]


def test_a_stale_private_checkbox_does_not_publish_a_draft(page, owner):
    draft = owner.change(owner.upload().json(), private=True).json()
    page.reload()
    owner.change(draft, private=False)
    get_button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="Private was switched off")).to_be_visible()
    assert get_fields(owner, draft, "draft") == [True]
    save_edit(page)
    assert get_fields(owner, draft, "draft", "private") == [False, True]


def test_an_edit_page_open_across_an_undone_merge_keeps_the_restored_tag(page, owner, live_server):
    resource = owner.save(["drizzle"])
    Tag.objects.filter(key="drizzle").update(alias_of=Tag.objects.get(key="rain"))
    page.goto(f"{live_server.url}{resource['url']}edit/")
    expect(get_chips(page)).to_have_text(["rain"])
    Tag.objects.filter(key="drizzle").update(alias_of=None)
    type_tags(page, "wind,")
    save_edit(page)
    assert get_fields(owner, resource, "tags") == [["drizzle", "wind"]]


def test_save_all_in_an_older_tab_keeps_newer_changes(page, owner):
    autosaved, saved, deleted = (owner.upload(f"{name}.wav").json() for name in "abc")
    page.reload()
    expect(page.get_by_text("3 files")).to_be_visible()
    owner.change(autosaved, tags=["secret"], private=True)
    owner.change(saved, tags=["rain"], title="Newer", private=True, draft=False)
    owner.delete(f"/api/v1/resources/{deleted['id']}/")
    type_tags(get_form(page, "a.wav"), "wind,")
    get_button(page, "Save all").click()
    expect(page.locator(".receipt")).to_have_count(2)
    expect(get_form(page, "c.wav")).to_contain_text("deleted in another window")
    assert get_fields(owner, autosaved, "tags", "private") == [["secret", "wind"], True]
    assert get_fields(owner, saved, "title", "tags", "private") == ["Newer", ["rain"], True]


def test_reverting_an_autosave_whose_response_was_lost(page, owner):
    draft = owner.upload("a.wav").json()
    owner.change(draft, private=True)
    page.reload()

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route(CHANGES, drop_response)
    type_tags(page, "oops,")
    get_private_checkbox(page).uncheck()
    wait_until(page, lambda: get_fields(owner, draft, "tags", "private") == [["oops"], False])
    get_private_checkbox(page).check()
    get_button(page, "Remove oops").click()
    page.unroute_all(behavior="wait")
    save_edit(page)
    assert get_fields(owner, draft, "tags", "private") == [[], True]


def test_an_expired_session_resumes_after_signing_in_as_the_same_account(page, owner, outsider):
    expect(page.locator("#signed-out")).to_be_hidden()
    page.context.clear_cookies(name="sessionid")
    add_files(page, {"a.wav": media_samples.create_wav()})
    type_tags(page, "rain,")
    get_button(page, "Save").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    login_url = opened.value.url
    with page.expect_response(lambda response: response.url.endswith("/resources/")) as retry:
        submit_login(opened.value, "outsider")
    assert retry.value.status == 403
    expect(page.get_by_text("You are no longer signed in as owner")).to_be_visible()

    page.context.clear_cookies(name="sessionid")
    submit_login(open_tab(page, login_url), "owner")
    expect(page.locator(".tag bdi")).to_have_text(["rain"])
    assert Resource.objects.exclude(upload=None).get().owner.account == owner.account


def test_a_file_dropped_again_after_the_session_expired_is_not_duplicated(page, owner):
    owner.upload("a.wav")
    page.reload()
    page.context.clear_cookies(name="sessionid")
    add_files(page, {"a.wav": media_samples.create_wav()})
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    submit_login(opened.value, "owner")
    expect(page.get_by_text("1 file was added before: a.wav")).to_be_visible()


def test_a_server_error_is_not_reported_as_a_lost_connection(page, owner, live_server):
    page.goto(f"{live_server.url}{owner.save(['rain'])['url']}edit/")
    page.route(CHANGES, lambda route: route.fulfill(status=500, body="<h1>Error</h1>"), times=1)
    type_tags(page, "wind,")
    get_button(page, "Save").click()
    expect(page.get_by_text("Something went wrong on our side (error 500).")).to_be_visible()
    save_edit(page)
    expect(page.locator(".tag bdi")).to_have_text(["rain", "wind"])
