"""Accepting, rejecting and undoing, by mouse, touch and keyboard."""

import pytest
from playwright.sync_api import expect


def test_the_request_describes_the_resource_and_follows_the_title(field):
    keywords = ["for_mom", "2024", "Nature|Birds"]
    field.attach_and_wait(keywords=keywords, resource=7, rejected=["wind"])
    assert field.api.requests["suggestions"] == [
        {
            "tags": [],
            "title": "",
            "keywords": keywords,
            "rejected": ["wind"],
            "resource": 7,
            "limit": 20,
            "tagging": field.evaluate("widget.tagging"),
        }
    ]
    assert field.evaluate("widget.tags") == []
    field.page.get_by_label("Title").fill("Night rain")
    field.wait_until(lambda: field.api.requests["suggestions"][-1]["title"] == "Night rain")


def test_decisions_update_the_state_and_a_rejected_tag_stays_hidden(field):
    field.attach_and_wait(tags=["rain"]).get_button("Accept storm").dblclick()
    field.get_button("Reject wind").click()
    field.page.mouse.move(0, 0)
    expect(field.suggestions).to_have_text(["thunder", "water", "nature"])
    assert field.evaluate("changes.at(-1)") == {
        "tags": ["rain", "storm"],
        "origins": {"rain": "typed", "storm": "suggested"},
        "rejected": ["wind"],
    }
    field.api.overrides = {
        "suggestions": [{"tag": tag, "chosen": True} for tag in ["Wind", "hail"]]
    }
    field.evaluate("widget.refresh()")
    expect(field.suggestions).to_have_text(["hail"])


def test_undo_steps_back_through_the_decisions(field):
    field.attach_and_wait().get_button("Reject wind").click()
    field.page.mouse.move(0, 0)
    expect(field.suggestions).to_have_text(["storm", "thunder", "water"])
    field.get_button("Accept all").click()
    expect(field.chips).to_have_text(["storm", "thunder", "water"])
    field.get_button("Undo").click()
    assert field.evaluate("[widget.tags, widget.rejected]") == [[], ["wind"]]
    field.get_button("Undo").click()
    expect(field.suggestions).to_have_text(["storm", "thunder", "wind"])
    expect(field.get_button("Undo")).to_be_hidden()


def test_an_earlier_rejection_can_be_undone(field):
    field.attach_and_wait(rejected=["storm"]).get_button("Rejected").click()
    field.get_button("Reject storm").click()
    field.page.mouse.move(0, 0)
    expect(field.suggestions).to_have_text(["storm", "thunder", "wind"])
    assert field.evaluate("widget.rejected") == []
    assert field.get_events("undo") == [("undo", "storm", None)]


def test_with_none_chosen_a_first_tag_is_requested_and_the_rest_are_behind_more(field):
    field.api.chosen_count = 0
    expect(field.attach().page.get_by_text("Add a first tag")).to_be_visible()
    expect(field.suggestions).to_have_count(0)
    assert field.get_events("seen") == []
    field.type_tag("motorcycle")
    expect(field.page.get_by_text("No good suggestions yet").first).to_be_visible()
    field.get_button("More").click()
    expect(field.suggestions).to_have_count(8)
    expect(field.get_button("Accept all")).to_be_hidden()


def test_accept_all_adds_only_chosen_suggestions(field):
    field.attach_and_wait().get_button("More").click()
    expect(field.suggestions).to_have_count(8)
    field.get_button("Accept all").click()
    expect(field.chips).to_have_text(["storm", "thunder", "wind"])


def test_the_description_is_sent_up_to_its_limit(field):
    field.evaluate("""() => {
      const description = document.forms[0].appendChild(document.createElement("textarea"));
      attach(document.querySelector("#tags"), { description });
    }""")
    field.page.locator("textarea").fill("x" * 9_999 + "🎧 and more")
    requests = field.api.requests["suggestions"]
    field.wait_until(lambda: requests and "description" in requests[-1])
    assert requests[-1]["description"] == "x" * 9_999 + "\N{REPLACEMENT CHARACTER}"


def test_a_rejected_tag_can_be_muted_only_with_a_callback(field):
    mute_button = field.get_button("Never suggest storm to me")
    field.attach_and_wait().get_button("Reject storm").click()
    expect(field.get_button("Undo")).to_be_visible()
    expect(mute_button).to_have_count(0)
    field.evaluate("""() => {
      widget.destroy();
      attach(document.querySelector("#tags"), { onMute: httpApi().muteTag, rejected: ["fog"] });
    }""")
    field.get_button("Reject storm").click()
    field.api.failures["muted-tags"] = 503
    mute_button.click()
    expect(field.page.get_by_role("alert")).to_contain_text("storm was not saved")
    field.api.failures.clear()
    mute_button.press("Enter")
    expect(field.page.get_by_role("button", name="storm will not be suggested")).to_be_focused()
    expect(field.page.get_by_role("alert")).to_be_hidden()
    assert field.api.requests["muted-tags"] == [{"tag": "storm"}] * 2
    field.get_button("Rejected").click()
    expect(field.get_button("Never suggest fog to me")).to_be_visible()


@pytest.mark.parametrize("interaction", ["hover", "focus"])
def test_refresh_appends_to_a_list_that_is_in_use(field, interaction):
    button = field.attach_and_wait().get_button("Accept thunder")
    getattr(button, interaction)()
    box = button.bounding_box()
    field.api.ranking = ["cat", "thunder", "pet"]
    field.evaluate("widget.refresh()")
    expect(field.suggestions).to_have_text(["storm", "thunder", "wind", "cat", "pet"])
    assert button.bounding_box() == box


def test_refresh_does_not_move_a_hovered_list_further_down(field):
    field.attach_and_wait().evaluate("""() => {
      const input = document.forms[0].appendChild(document.createElement("input"));
      attach(input, { labels: { accept: "Add {tag}" } });
    }""")
    button = field.get_button("Add storm")
    button.hover()
    box = button.bounding_box()
    field.api.ranking = [letter * 40 for letter in "abc"]
    field.evaluate("widget.refresh()")
    expect(field.suggestions.first).to_have_text("a" * 40)
    assert button.bounding_box() == box
    field.page.mouse.move(0, 0)
    field.wait_until(lambda: button.bounding_box()["y"] > box["y"])


def test_an_empty_list_shows_its_note_and_is_not_seen(field):
    field.api.overrides = {"suggestions": [], "note": "No model <b>yet</b>."}
    field.attach()
    expect(field.page.get_by_text("No model <b>yet</b>.")).to_be_visible()
    assert field.get_events("seen") == []


def test_nothing_moves_under_the_pointer(field):
    long_tag = "thunder " * 15 + "clap"
    field.api.ranking = ["storm", long_tag, "wind"]
    field.attach_and_wait(tags=["rain"])
    boxes = [field.get_button(f"Accept {tag}").bounding_box() for tag in ["storm", "wind"]]
    field.api.ranking = ["hail", "wind", "snow"]
    field.get_button("Accept storm").click()
    field.get_button(f"Accept {long_tag}").click()
    expect(field.suggestions).to_have_text(["storm", long_tag, "wind", "hail", "snow"])
    assert [field.get_button(f"Accept {tag}").bounding_box() for tag in ["storm", "wind"]] == boxes
    expect(field.text_box).to_be_in_viewport()
    field.page.mouse.move(0, 0)
    expect(field.suggestions).to_have_text(["hail", "wind", "snow"])
    assert field.get_button("Accept hail").bounding_box()["y"] > boxes[0]["y"]


def test_by_keyboard_each_step_is_announced_and_the_focus_is_kept(field):
    status, press = field.page.get_by_role("status"), field.page.keyboard.press
    field.attach_and_wait().type_tag("rain")
    expect(status).to_contain_text("Added rain")
    for _ in ["Why?", "More", "Accept all", "Accept storm"]:
        press("Tab")
    press("Enter")
    expect(status).to_contain_text("Added storm")
    expect(field.get_button("Accept water")).to_be_visible()
    expect(field.get_button("Accept storm")).to_be_focused()
    for key in ["ArrowRight", "ArrowRight", "Delete"]:
        press(key)
    expect(status).to_contain_text("Rejected thunder")
    expect(field.get_button("Accept nature")).to_be_visible()
    expect(field.get_button("Accept thunder")).to_be_focused()
    field.text_box.focus()
    for key in ["ArrowLeft", "ArrowLeft", "Delete"]:
        press(key)
    expect(status).to_contain_text("Removed rain")
    expect(field.text_box).to_be_focused()
    expect(field.chips).to_have_text(["storm"])
    press("Backspace")
    expect(status).to_contain_text("Removed storm")


def test_on_a_phone_targets_are_large_and_do_not_move(phone):
    phone.attach_and_wait(tags=["rain", "x" * 200]).get_button("Why?").tap()
    expect(phone.page.get_by_text("often with rain").last).to_be_visible()
    expect(phone.get_button("Accept wind")).to_have_accessible_description("often with rain")
    for name in ["Accept wind", "Reject wind", "Remove rain", "Accept all", "More"]:
        size = phone.get_button(name).bounding_box()
        assert min(size["width"], size["height"]) >= 44, name
    assert phone.evaluate("document.documentElement.scrollWidth") == 360

    box = phone.get_button("Accept wind").bounding_box()
    phone.get_button("Accept storm").tap()
    expect(phone.get_button("Accept water")).to_be_visible()
    assert phone.get_button("Accept wind").bounding_box() == box
    expect(phone.text_box).not_to_be_focused()
    phone.text_box.fill("golden")
    phone.get_button("Save").tap()
    assert phone.evaluate("saved")[0].endswith(",storm,golden")
    expect(phone.get_button("Accept storm")).to_be_hidden()
