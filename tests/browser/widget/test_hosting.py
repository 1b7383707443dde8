"""The widget's integration with its host page."""

from playwright.sync_api import expect


def test_host_css_is_isolated_but_variables_apply(field):
    field.evaluate("document.body.className = 'hostile themed'")
    field.attach_and_wait(tags=["rain"])
    expect(field.chips).to_have_css("color", "rgb(90, 0, 160)")
    expect(field.chips).to_have_css("font-size", "15px")
    expect(field.chips).to_have_css("letter-spacing", "normal")
    expect(field.page.locator("#tags")).to_be_hidden()


def test_a_second_widget_in_a_dialog_is_independent_and_translated(field):
    field.attach_and_wait()
    field.evaluate("""() => {
      document.querySelector("dialog").showModal();
      attach(document.querySelector("#other"), { labels: { accept: "{tag} annehmen" } });
    }""")
    dialog = field.page.get_by_role("dialog")
    field.get_button("storm annehmen").click()
    dialog.get_by_role("combobox", name="Other tags").fill("tes")
    expect(dialog.get_by_role("listbox")).to_be_visible()
    field.page.keyboard.press("Escape")
    expect(dialog.get_by_role("listbox")).to_be_hidden()
    expect(dialog).to_be_visible()
    expect(field.page.locator("#other")).to_have_value("storm")
    assert field.evaluate("widget.tags") == []


def test_of_thirty_lazy_widgets_only_visible_ones_send_requests(field):
    field.evaluate("""() => {
      for (let resource = 0; resource < 30; resource++) {
        const row = document.createElement("div");
        attach(row.appendChild(document.createElement("input")), { lazy: true, resource });
        document.body.append(row);
      }
    }""")

    def get_requested_resources():
        return {body["resource"] for body in field.api.requests["suggestions"]}

    field.wait_until(get_requested_resources)
    field.page.get_by_role("combobox").last.scroll_into_view_if_needed()
    field.wait_until(lambda: 29 in get_requested_resources())
    assert 15 not in get_requested_resources()


def test_the_value_is_set_so_that_react_notices(field):
    field.evaluate("""() => {
      const input = document.querySelector("#tags");
      const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
      window.received = [];
      const set = () => received.push("ignored");
      Object.defineProperty(input, "value", { get: native.get, set });
      document.addEventListener("input", (event) => received.push(event.target.value));
    }""")
    field.attach().type_tag("rain")
    assert field.evaluate("received") == ["rain"]


def test_the_inputs_label_and_state_carry_over(field):
    field.attach(tags=["the", "rain", "wind"])
    field.page.get_by_text("Your tags").click()
    expect(field.text_box).to_be_focused()
    field.evaluate("""() => {
      document.querySelector("#hint").textContent = "The tag “the” is blocked.";
      document.querySelector("#tags").ariaInvalid = true;
    }""")
    expect(field.text_box).to_have_accessible_description("The tag “the” is blocked.")
    expect(field.text_box).to_have_attribute("aria-invalid", "true")
    expect(field.chips).to_have_text(["the", "rain", "wind"])
    field.evaluate("document.querySelector('#tags').disabled = true")
    expect(field.text_box).to_be_disabled()
    expect(field.get_button("Remove rain")).to_be_disabled()


def test_a_required_field_shows_its_error_and_accepts_pending_text(field):
    field.evaluate("document.querySelector('#tags').required = true")
    field.attach_and_wait().get_button("Save").click()
    expect(field.page.get_by_role("alert")).not_to_be_empty()
    expect(field.text_box).to_be_focused()
    field.text_box.fill("golden")
    field.get_button("Save").click()
    assert field.evaluate("saved") == ["golden"]


def test_set_and_reset_replace_the_state_silently(field):
    field.evaluate("document.querySelector('#tags').defaultValue = 'rain'")
    field.attach().evaluate("widget.set({ tags: ['Hail'], origins: { hail: 'copied' } })")
    assert field.evaluate("widget.origins") == {"Hail": "copied"}
    expect(field.page.locator("#tags")).to_have_value("Hail")
    field.evaluate("document.forms[0].reset()")
    expect(field.chips).to_have_text(["rain"])
    assert field.evaluate("changes") == field.get_events("typed", "removed") == []


def test_destroy_restores_the_plain_input(field):
    field.attach(tags=["rain"]).text_box.fill("wind")
    field.evaluate("widget.destroy()")
    expect(field.text_box).to_have_count(0)
    expect(field.page.get_by_role("textbox", name="Your tags")).to_have_value("rain,wind")


def test_the_collection_is_sent_with_every_request(field):
    field.evaluate("""async () => {
      const api = httpApi({ url: "/api/v1", collection: "photos" });
      await Promise.all([api.suggest({ tags: [], rejected: [] }), api.complete("C++ & C#"),
        api.sendEvents({ events: [] })]);
    }""")
    requests = field.api.requests
    assert requests["tags"] == [{"q": ["C++ & C#"], "collection": ["photos"]}]
    assert (
        requests["suggestions"][0]["collection"] == requests["events"][0]["collection"] == "photos"
    )
