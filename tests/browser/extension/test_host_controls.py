"""The extension on third-party tag controls, checked by what the form submits."""

import pytest
from playwright.sync_api import expect

from tests.browser.embedded.tag_controls import CONTROLS, INPUT, SELECT, render_form, submit_form
from tests.browser.extension.profile import click_button, find_box
from tests.browser.site_pages import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def open_form(profile, live_server, form_site, token):
    profile.grant_hosts(live_server.url, form_site.url)
    page = profile.connect(live_server.url, token)
    expect(page.get_by_role("status")).to_contain_text("Connected to")

    def open_form(markup, script=""):
        form_site.html = render_form(markup, script)
        page.goto(form_site.url)
        return page

    return open_form


# One test for all of them, because starting a browser with an extension is slow.
def test_each_control_can_be_picked_and_receives_accepted_tags(profile, open_form, subtests):
    for name, control in CONTROLS.items():
        with subtests.test(name):
            page = open_form(control.markup, control.script)
            profile.pick_field(page, control.selector, delimiter="A comma")
            page.reload()  # The field is found again, by the registered content scripts.
            click_button(page, "Accept storm")
            click_button(page, "Accept thunder")
            find_box(page, "Added thunder", "StaticText")
            click_button(page, "Undo")
            find_box(page, "Removed thunder", "StaticText")
            assert control.parse_values(submit_form(page)) == ["rain", "storm"]

    page = open_form(SELECT, "new TomSelect(tags, { maxItems: 1, mode: 'single' })")
    profile.start_picking(page)
    page.locator(".ts-control").click()
    message = "Tagsite cannot add tags there. Click a text field, a list, or a Tagify, "
    assert find_box(page, f"{message}Select2 or Tom Select field.", "StaticText")
    expect(page.locator("tagsite-tags")).to_have_count(0)


def test_the_search_box_of_an_unknown_control_cannot_be_picked(profile, open_form):
    markup = f'<div>{SELECT}<span>rain</span><input id="search"></div>'
    page = open_form(markup, "tags.hidden = true")
    profile.start_picking(page)
    page.locator("#search").click()
    expect(page.locator("#search")).to_be_focused()
    expect(page.locator("tagsite-picker")).to_be_attached()


def test_a_text_field_with_a_description_and_a_muted_tag(profile, open_form):
    page = open_form(f'{INPUT}<div id="editor"></div>', "new Quill(editor)")
    requests = []
    profile.context.on("request", lambda request: requests.append(request))

    def get_bodies(path):
        return [request.post_data_json for request in requests if request.url.endswith(path)]

    profile.pick_field(page, "#tags")
    page.locator("#tags").clear()
    page.keyboard.type("rain, ")
    click_button(page, "Accept storm")
    page.keyboard.type("night")
    expect(page.locator("#tags")).to_have_value("rain, storm, night")

    profile.pick_field(page, ".ql-editor", role="description")
    page.locator(".ql-editor").press_sequentially("On tin")
    wait_until(page, lambda: "On tin" in [b.get("description") for b in get_bodies("suggestions/")])
    click_button(page, "Reject thunder")
    click_button(page, "Never suggest thunder to me")
    message = "thunder will not be suggested again. You can undo this on your account page."
    assert find_box(page, message)
    assert get_bodies("muted-tags/") == [{"tag": "thunder"}]
