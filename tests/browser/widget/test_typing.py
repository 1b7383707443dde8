"""Text becomes chips, and chips become the input's value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from recommender.normalization import make_tag_key

ALPHABET = 'aB İ",;|]\\^-e\u0301\u00a0\u200b雨🎧'


def test_spaces_and_quotes_survive_saving_and_reopening(field):
    field.attach()
    field.type_tag("field recording")
    field.type_tag('12" vinyl')
    field.get_button("Save").click()
    field.evaluate("widget.destroy()")
    field.attach()
    expect(field.chips).to_have_text(["field recording", '12" vinyl'])
    field.get_button("Save").click()
    assert field.evaluate("saved") == ['field recording,12" vinyl'] * 2


def test_any_tags_read_back_as_written_and_have_the_servers_keys(field):
    @settings(max_examples=60)
    @given(st.lists(st.text(ALPHABET, min_size=1), min_size=1), st.sampled_from(",; |^"))
    def check_round_trip(texts, separator):
        written, read, keys = field.page.evaluate(
            """([texts, separator]) => {
              const input = document.querySelector("#tags");
              const format = tagUtils.createFormat(input, { delimiter: separator });
              const tags = texts.map(tagUtils.normalizeTag).filter(Boolean);
              return [tags, format.parse(format.serialize(tags)), texts.map(tagUtils.makeTagKey)];
            }""",
            [texts, separator],
        )
        assert read == written
        assert keys == [make_tag_key(text) for text in texts]

    check_round_trip()


def test_a_paste_splits_on_commas_and_lines_but_not_inside_quotes(field):
    field.attach().paste_text('rain, wind\r\n"Crosby, Stills"')
    expect(field.chips).to_have_text(["rain", "wind", "Crosby, Stills"])
    assert len(field.evaluate("changes")) == 1


@pytest.mark.parametrize("method", ["type", "paste"])
def test_hashtags_are_split_and_lose_their_prefix(field, method):
    text = '#rain #storm #1, C#, #2, Symphony #5, #雨, "#ff0000"'
    field.attach()
    if method == "type":
        field.text_box.press_sequentially(f"{text}\n")
    else:
        field.paste_text(text)
    expected = ["rain", "storm", "#1", "C#", "#2", "Symphony #5", "雨", "#ff0000"]
    expect(field.chips).to_have_text(expected)
    field.evaluate("widget.destroy()")
    expect(field.attach().chips).to_have_text(expected)


def test_a_tag_that_would_exceed_maxlength_stays_in_the_text_box(field):
    field.evaluate("document.querySelector('#tags').maxLength = 12")
    field.attach_and_wait().paste_text("rain,hail,thunder")
    expect(field.text_box).to_have_value("thunder")
    expect(field.page.get_by_role("alert")).to_contain_text("12 characters")
    field.text_box.clear()
    field.get_button("Accept storm").click()
    expect(field.page.get_by_role("alert")).to_contain_text("no room for storm")
    expect(field.page.locator("#tags")).to_have_value("rain,hail")
    assert field.get_events("accept") == []


def test_a_comma_can_be_typed_inside_quotes(field):
    field.attach().text_box.press_sequentially('"a, b", c,')
    expect(field.chips).to_have_text(["a, b", "c"])


def test_the_hosts_delimiter_is_read_typed_and_written(field):
    field.evaluate("""document.querySelector("#tags").value = 'rain "light wind"'""")
    field.attach(delimiter=" ").text_box.press_sequentially("hail ")
    expect(field.chips).to_have_text(["rain", "light wind", "hail"])
    expect(field.page.locator("#tags")).to_have_value('rain "light wind" hail')


def test_pending_text_is_saved_and_save_stays_under_the_pointer(field):
    long_tag = "golden hour over a very long stretch of the northern shore in the summer"
    field.attach_and_wait(tags=[long_tag[:50], long_tag[:51]]).text_box.fill(long_tag)
    save = field.get_button("Save")
    box = save.bounding_box()
    save.hover()
    field.page.mouse.down()
    field.wait_until(lambda: len(field.api.requests["suggestions"]) == 2)
    assert save.bounding_box() == box
    field.page.mouse.up()
    assert field.evaluate("saved")[0].endswith(f",{long_tag}")
    expect(field.chips).to_have_count(3)
    assert save.bounding_box() != box


def test_pending_text_is_saved_when_a_script_submits(field):
    field.attach().text_box.fill("golden")
    field.evaluate("document.forms[0].requestSubmit()")
    assert field.evaluate("saved") == ["golden"]


def test_the_enter_that_confirms_a_composition_makes_no_chip(field):
    field.attach().text_box.focus()
    keyboard = field.page.context.new_cdp_session(field.page)
    keyboard.send(
        "Input.imeSetComposition", {"text": "あめ", "selectionStart": 2, "selectionEnd": 2}
    )
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    keyboard.send("Input.insertText", {"text": "雨"})
    assert field.evaluate("[widget.tags, saved]") == [[], []]
    field.text_box.press("Enter")
    assert field.evaluate("[widget.tags, saved]") == [["雨"], []]


def test_a_comma_without_key_events_makes_one_chip(field):
    field.attach().text_box.focus()
    field.page.keyboard.insert_text("rain,")
    expect(field.chips).to_have_text(["rain"])
    expect(field.text_box).to_have_value("")


def test_only_case_spacing_and_composition_make_tags_the_same(field):
    distinct = ["rain", "café", "Zähler", "Zahler", "sıra", "sira", "C", "C++", "C#", "AC/DC"]
    distinct += ["007", "null", "__proto__", "<b>x</b>", "$& {count}", "дождь", "🎧"]
    field.attach().paste_text(",".join([*distinct, "Rain", " RAIN ", "cafe\u0301"]))
    expect(field.chips).to_have_text(distinct)
    expect(field.get_button("Remove $& {count}")).to_be_visible()
    assert field.evaluate("Object.keys(widget.origins)") == distinct


def test_an_overlong_tag_stays_in_the_box_with_a_message(field):
    long_tag = "<b>x</b>" + "y" * 248
    field.attach().paste_text(f"rain,{long_tag},{'🎧' * 255}")
    expect(field.chips).to_have_text(["rain", "🎧" * 255])
    expect(field.text_box).to_have_value(long_tag)
    expect(field.page.get_by_role("alert")).to_contain_text("<b>x</b>")
    expect(field.page.get_by_role("alert")).to_contain_text("255 characters")
    field.get_button("Save").click()
    assert field.evaluate("saved") == []
    expect(field.text_box).to_be_focused()
    field.type_tag("short")
    expect(field.page.get_by_role("alert")).to_be_hidden()


def test_tags_past_the_limit_stay_in_the_box(field):
    field.attach().paste_text(",".join(f"t{i}" for i in range(502)))
    expect(field.chips).to_have_count(500)
    expect(field.text_box).to_have_value("t500,t501")
    expect(field.page.get_by_role("alert")).to_have_text("The limit is 500 tags.")


def test_completion_is_picked_by_arrow_or_click_and_never_by_default(field):
    options = field.page.get_by_role("option")
    field.attach().text_box.fill("tes")
    expect(options).to_have_text(["test 40", "tesla 9"])
    field.text_box.press("Enter")
    field.text_box.fill("te")
    expect(options).to_have_count(2)
    field.text_box.press("ArrowUp")
    expect(field.text_box).to_have_attribute(
        "aria-activedescendant", options.last.get_attribute("id")
    )
    field.text_box.press("Enter")
    field.text_box.fill("ist")
    options.get_by_text("İstanbul").click()
    expect(field.chips).to_have_text(["tes", "tesla", "İstanbul"])
    expect(field.text_box).to_be_focused()


def test_a_late_completion_does_not_replace_a_newer_one(field):
    deferred = field.api.deferred["tags"] = []
    field.attach().text_box.fill("tes")
    field.wait_until(lambda: len(deferred) == 1)
    field.text_box.fill("test")
    field.wait_until(lambda: len(deferred) == 2)
    deferred[1]()
    expect(field.page.get_by_role("option")).to_have_text(["test 40"])
    deferred[0]()
    field.wait_for_frames()
    expect(field.page.get_by_role("option")).to_have_text(["test 40"])


@pytest.mark.parametrize("expected_tag", ["field-recoding", "field-recording"])
def test_the_common_spelling_is_suggested_and_the_typed_one_is_the_default(field, expected_tag):
    prompt = "Did you mean field-recording (1,234 uses)?"
    field.attach().text_box.fill("field-recoding")
    expect(field.page.get_by_role("option")).to_have_text([prompt])
    field.text_box.press("Enter")
    expect(field.chips).to_have_text(["field-recoding"])
    field.get_button(f"Keep {expected_tag}" if expected_tag == "field-recoding" else prompt).click()
    expect(field.get_button(prompt)).to_be_hidden()
    assert field.evaluate("widget.origins") == {expected_tag: "typed"}


@pytest.mark.parametrize("failure", ["offline", 500, "slow"])
def test_typing_and_saving_do_not_need_the_api(field, failure):
    for path in field.api.requests:
        if failure == "slow":
            field.api.deferred[path] = []
        else:
            field.api.failures[path] = failure
    field.evaluate("""void (window.widget = attach(document.querySelector("#tags"), {
      api: httpApi({ timeout: 300 }), logging: true }))""")
    field.type_tag("rain")
    field.text_box.fill("wind")
    field.get_button("Save").click()
    assert field.evaluate("saved") == ["rain,wind"]
    expect(field.page.get_by_text("No suggestions right now")).to_be_visible()
    field.evaluate("widget.flush()")
    for responders in field.api.deferred.values():
        for respond in responders:
            respond()
