"""The events that the widget sends to the research log."""

import uuid

import pytest
from playwright.sync_api import expect

ACTION_KINDS = ("accept", "reject", "undo", "typed", "removed")


def test_each_action_names_a_list_that_contained_its_tag(field):
    field.evaluate("delete Crypto.prototype.randomUUID")
    field.attach_and_wait()
    field.api.ranking = ["hail"]
    field.get_button("Accept storm").click()
    expect(field.get_button("Accept hail")).to_be_visible()
    field.wait_for_frames()
    field.api.failures["suggestions"] = 503
    for name in ["Reject wind", "Accept hail", "Reject storm"]:
        field.get_button(name).click()
    field.type_tag("rain")
    field.get_button("Remove hail").click()
    assert field.get_events(*ACTION_KINDS) == [
        ("accept", "storm", "list-1"),
        ("reject", "wind", "list-1"),
        ("accept", "hail", "list-2"),
        ("undo", "storm", "list-1"),
        ("reject", "storm", "list-1"),
        ("typed", "rain", "list-2"),
        ("removed", "hail", None),
    ]
    events = [event for body in field.api.requests["events"] for event in body["events"]]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert {uuid.UUID(event["id"]).version for event in events} == {4}


def test_seen_is_logged_in_the_viewport_and_again_after_more(field):
    field.evaluate("document.body.className = 'far'")
    assert field.attach_and_wait().get_events("seen") == []
    field.get_button("Save").scroll_into_view_if_needed()
    field.wait_for_frames()
    field.get_button("More").click()
    expect(field.suggestions).to_have_count(8)
    assert field.get_events("seen") == [("seen", 3, "list-1"), ("seen", 8, "list-1")]


def test_a_superseded_response_is_neither_shown_nor_seen(field):
    deferred = field.api.deferred["suggestions"] = []
    field.attach().wait_until(lambda: len(deferred) == 1)
    field.type_tag("storm")
    field.wait_until(lambda: len(deferred) == 2)
    deferred[1]()
    expect(field.suggestions).to_have_text(["thunder", "wind", "water"])
    deferred[0]()
    assert field.get_events("seen") == [("seen", 3, "list-2")]
    expect(field.suggestions).to_have_text(["thunder", "wind", "water"])


def test_copied_tags_are_not_accepts(field):
    field.attach_and_wait(tags=["rain"]).evaluate("widget.add(['storm', 'Rain'], 'copied')")
    assert field.evaluate("widget.origins") == {"rain": "typed", "storm": "copied"}
    assert field.get_events(*ACTION_KINDS) == []


def test_nothing_is_logged_by_default(field):
    field.attach_and_wait(logging=None).get_button("Accept storm").click()
    field.type_tag("rain")
    assert field.get_events("seen", *ACTION_KINDS) == []
    assert not any("tagging" in body for body in field.api.requests["suggestions"])


def test_no_event_names_a_list_that_the_server_did_not_log(field):
    field.api.overrides = {"logged": False}
    field.attach_and_wait().get_button("Accept storm").click()
    field.type_tag("rain")
    assert field.get_events("seen", *ACTION_KINDS) == [("typed", "rain", None)]


@pytest.mark.parametrize("failure", ["offline", 403, 429, 503])
def test_a_failed_batch_is_retried_automatically(field, failure):
    field.page.clock.install()
    field.api.failures = {"events": failure, "suggestions": 503}
    field.attach().type_tag("rain")
    field.evaluate("widget.flush()")
    del field.api.failures["events"]
    field.page.clock.fast_forward(5000)
    batches = field.api.requests["events"]
    field.wait_until(lambda: len(batches) >= 2)
    assert batches[1] == batches[0]


def test_a_rejected_batch_does_not_block_later_ones(field):
    field.api.failures = {"events": 400, "suggestions": 503}
    field.attach().paste_text(",".join(f"t{i}" for i in range(250)))
    field.evaluate("widget.flush()")
    field.evaluate("widget.flush()")
    assert [len(body["events"]) for body in field.api.requests["events"]] == [100, 100, 50]


def test_leaving_the_page_sends_the_queue_with_keepalive(field):
    field.attach()
    sent = field.evaluate("""() => {
      const calls = [], original = fetch;
      window.fetch = (url, init) => (calls.push([url, init.keepalive]), original(url, init));
      widget.add(["rain"]);
      dispatchEvent(new Event("pagehide"));
      return calls;
    }""")
    assert sent == [["/api/v1/events/", True]]


@pytest.mark.parametrize(("value", "earlier"), [("", None), ("rain,fog", ["rain", "fog"])])
def test_a_form_that_starts_with_tags_reports_an_edit(field, value, earlier):
    field.page.evaluate("(value) => (document.querySelector('#tags').value = value)", value)
    field.attach_and_wait(reportSubmit=True).get_button("Save").click()
    batches = field.api.requests["events"]
    field.wait_until(lambda: any("outcome" in batch for batch in batches))
    assert {batch.get("edit", False) for batch in batches} == {earlier is not None}
    assert [batch["outcome"].get("earlier") for batch in batches if "outcome" in batch] == [earlier]
