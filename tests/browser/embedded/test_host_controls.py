"""The embed script on fields that the host page keeps, checked by what the form submits."""

import pytest
from django.test import RequestFactory
from playwright.sync_api import expect

from tagsite.api.views.scripts import serve_embed_script
from tests.browser.embedded.tag_controls import (
    CONTROLS,
    FIELD_ATTRIBUTES,
    INPUT,
    SELECT,
    render_form,
    submit_form,
)
from tests.browser.site_pages import get_button, wait_until
from tests.browser.widget.mock_api import MockApi
from tests.support.programs import ROOT

SNIPPET = """<script async src="/api/v1/embed.js" data-tagsite-key="key"
  data-tagsite-consent="true" data-tagsite-description="#body"></script>"""
CHOICES = f"""<select {FIELD_ATTRIBUTES} multiple>
  <option value="1" selected>rain</option><option value="2">Wind</option></select>"""


@pytest.fixture
def api(page):
    api = MockApi()
    api.ranking = ["storm", "heavy rain", "wind"]
    response = serve_embed_script(RequestFactory().get("/"))
    script, content_type = response.content, response["Content-Type"]
    page.route("**/api/v1/**", api.handle_route)
    page.route("**/embed.js", lambda route: route.fulfill(body=script, content_type=content_type))
    return api


@pytest.fixture
def open_form(page, api, form_site):
    def open_form(markup, script="", head=""):
        form_site.html = render_form(markup, script, SNIPPET + head)
        page.goto(form_site.url)

    return open_form


def get_actions(page, api):
    page.evaluate("tags.tagsite.flush()")
    events = {event["id"]: event for body in api.requests["events"] for event in body["events"]}
    return [(event["kind"], event["tag"]) for event in events.values() if event["kind"] != "seen"]


def click_suggestion(page, tag, is_pressed=True):
    button = get_button(page, f"Accept {tag}")
    button.click()
    expect(button).to_have_attribute("aria-pressed", str(is_pressed).lower())


@pytest.mark.parametrize("name", CONTROLS)
def test_suggestions_are_added_and_undone_through_the_control(page, api, open_form, name):
    control = CONTROLS[name]
    open_form(control.markup, control.script)
    click_suggestion(page, "storm")
    click_suggestion(page, "heavy rain")
    click_suggestion(page, "storm", is_pressed=False)
    assert api.requests["suggestions"][0]["tags"] == ["rain"]
    expect(page.locator("tagsite-tags .field")).to_have_count(0)
    expected_tags = ["rain", "heavy rain"]
    expected_actions = [("accept", "storm"), ("accept", "heavy rain"), ("undo", "storm")]
    if control.text_box:
        expect(page.locator(control.selector)).to_contain_text("heavy rain")
        expect(page.locator(control.selector)).not_to_contain_text("storm")
        page.locator(control.text_box).press_sequentially("fog")
        if name.startswith("tom-select"):
            expect(page.locator(".create")).to_contain_text("fog")
        page.keyboard.press("Enter")
        expected_tags.append("fog")
        expected_actions.append(("typed", "fog"))
        wait_until(page, lambda: "fog" in api.requests["suggestions"][-1]["tags"])
        page.keyboard.press("Escape")
    assert get_actions(page, api) == expected_actions
    assert control.parse_values(submit_form(page)) == expected_tags


@pytest.mark.parametrize(
    ("markup", "script", "expected_values"),
    [
        (CHOICES, "", ["1", "2"]),
        (CHOICES, "$(tags).select2()", ["1", "2"]),
        (CHOICES, "new TomSelect(tags)", ["1", "2"]),
        (
            INPUT,
            "new Tagify(tags, { whitelist: ['rain', 'wind'], enforceWhitelist: true })",
            ['[{"value":"rain"},{"value":"wind"}]'],
        ),
        (f'<textarea {FIELD_ATTRIBUTES} maxlength="9">rain</textarea>', "", ["rain,wind"]),
    ],
    ids=["select", "select2", "tom-select", "tagify", "maxlength"],
)
def test_a_tag_that_the_host_refuses_is_not_accepted(
    page, api, open_form, markup, script, expected_values
):
    open_form(markup, script)
    get_button(page, "Accept all").click()
    expect(page.get_by_role("alert")).to_have_text("This field did not take storm, heavy rain.")
    expect(get_button(page, "Accept storm")).to_have_attribute("aria-pressed", "false")
    assert get_actions(page, api) == [("accept", "wind")]
    assert submit_form(page) == expected_values


def test_select2s_maximum_is_respected(page, open_form):
    open_form(SELECT, "$(tags).select2({ tags: true, maximumSelectionLength: 2 })")
    get_button(page, "Accept all").click()
    assert submit_form(page) == ["rain", "storm"]


def test_a_control_that_is_set_up_later_takes_over_from_the_widget(page, open_form):
    open_form(INPUT, "const setUp = () => void new Tagify(tags)")
    expect(page.locator("tagsite-tags .field")).to_be_visible()
    page.evaluate("setUp()")
    expect(page.locator("tagsite-tags .field")).to_have_count(0)
    click_suggestion(page, "storm")
    assert CONTROLS["tagify"].parse_values(submit_form(page)) == ["rain", "storm"]


@pytest.mark.parametrize(
    ("markup", "script", "reason"),
    [
        (INPUT, "new Tagify(tags, { mode: 'mix', pattern: /#/ })", '"mix" mode'),
        (SELECT.replace("multiple", ""), "", "not an input, a text area or a multiple select"),
        (INPUT, "tags.hidden = true", "has no adapter"),
    ],
    ids=["tagify-mix", "single-select", "unknown-control"],
)
def test_an_unsupported_field_is_left_with_a_warning(page, open_form, markup, script, reason):
    with page.expect_console_message(lambda message: reason in message.text):
        open_form(markup, script)
    expect(page.locator("tagsite-tags")).to_have_count(0)
    assert [value.strip() for value in submit_form(page)] == ["rain"]


def test_the_documented_custom_adapter_may_update_asynchronously(page, api, open_form):
    guide = (ROOT / "docs/embedding.md").read_text()
    adapter_script = guide.split("```js\n")[1].split("```")[0]
    control_script = """
      const list = tags.nextElementSibling;
      const update = (names) => setTimeout(() => (list.textContent = tags.value = names), 100);
      tags.chips = {
        container: list,
        values: () => tags.value.split(","),
        add: (tag) => update([...tags.chips.values(), tag]),
        remove: (tag) => update(tags.chips.values().filter((name) => name !== tag)),
      };
      tags.hidden = true;"""
    open_form(f"{INPUT}<div>rain</div>", control_script + adapter_script)
    click_suggestion(page, "storm")
    assert get_actions(page, api) == [("accept", "storm")]
    assert submit_form(page) == ["rain,storm"]


def test_appending_to_a_text_field_keeps_its_text_and_its_style(page, api, open_form):
    open_form(f"<textarea {FIELD_ATTRIBUTES}></textarea>")
    expect(get_button(page, "Accept storm")).to_be_visible()
    set_up_field = """([value, format]) => {
      tags.dataset.tagsiteDelimiter = ", ";
      tags.dataset.tagsiteFormat = format;
      tags.value = value;
    }"""
    for value, tag, format_name, expected in [
        ("rain ,fog", "storm", "", "rain ,fog, storm"),
        ("rain, ", "storm", "", "rain, storm, "),
        ("#rain #fog", "storm", "", "#rain #fog #storm"),
        ("rain fog", "heavy rain", "taggit", 'rain fog "heavy rain"'),
        ("", "heavy rain", "taggit", '"heavy rain"'),
    ]:
        page.mouse.move(0, 0)
        request_count = len(api.requests["suggestions"])
        page.evaluate(set_up_field, [value, format_name])
        wait_until(page, lambda n=request_count: len(api.requests["suggestions"]) > n)
        get_button(page, f"Accept {tag}").click()
        expect(page.locator("#tags")).to_have_value(expected)


@pytest.mark.parametrize(
    "markup",
    ['<div id="body"><div id="editor"></div></div>', '<textarea id="body" hidden></textarea>'],
    ids=["container", "replaced-textarea"],
)
def test_a_rich_text_editor_supplies_the_description(page, api, open_form, markup):
    editor = "" if "editor" in markup else '<div id="editor"></div>'
    open_form(f"{INPUT}{markup}{editor}", "new Quill(editor)")
    expect(get_button(page, "Accept storm")).to_be_visible()
    page.locator(".ql-editor").press_sequentially("Hail\non tin")
    requests = api.requests["suggestions"]
    wait_until(page, lambda: requests[-1].get("description", "").split() == ["Hail", "on", "tin"])


def test_the_colors_follow_a_background_that_declares_no_color_scheme(page, open_form):
    open_form(INPUT, head="<style>body { background: oklch(0.2 0.03 260) }</style>")
    container = page.locator("tagsite-tags fieldset")
    expect(container).to_have_css("color", "rgb(232, 238, 238)")
    page.evaluate("document.forms[0].style.background = 'white'")
    expect(container).to_have_css("color", "rgb(28, 36, 38)")
