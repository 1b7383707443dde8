"""The example site, under its strict policy, against a live Tagsite."""

import re
import socket

import pytest
from playwright.sync_api import expect

from tagsite.apikeys import keys
from tagsite.catalog.models import Assignment, Collection
from tagsite.research.models import Outcome, Tagging
from tests.browser.embedded.example_host import get_logged_actions
from tests.browser.site_pages import PHONE, get_button, get_chips, sign_in, type_tags, wait_until
from tests.support.operators import Operator

pytestmark = pytest.mark.django_db(transaction=True)

ADD_FIELD_SCRIPT = """(attributes) => {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const label = dialog.appendChild(document.createElement("label"));
  label.append("Tags", Object.assign(document.createElement("input"), { id: "late" }));
  for (const [name, value] of Object.entries(attributes)) late.setAttribute(name, value);
  dialog.showModal();
}"""


def assert_plain_form_saves(page):
    page.get_by_role("textbox", name="Tags").fill("rain; fog")
    assert page.locator("tagsite-tags").count() == 0
    get_button(page, "Save").click()
    expect(page.get_by_text("Saved: rain; fog")).to_be_visible()


def test_from_a_new_collection_to_a_logged_and_confirmed_save(
    live_server, page, new_page, host, superuser, given, rebuild
):
    sign_in(page, live_server.url, "admin")
    page.goto(f"{live_server.url}/admin/catalog/collection/add/")
    page.get_by_label("Name:").press_sequentially("Photos")
    get_button(page, "Save").click()
    expect(page.get_by_text("import_tags FILE --collection photos")).to_be_visible()
    photos = Collection.objects.get(slug="photos")
    given(*[["rain", "thunder", "storm"]] * 3, into=photos)
    rebuild(of=photos)
    page.get_by_role("link", name="Register an origin").click()
    page.get_by_label("Origins").fill(f"{host.url}/")
    get_button(page, "Save").click()
    snippet = page.get_by_text("<script").inner_text()
    host.public_key = snippet.split('"')[3]
    page.get_by_role("link", name="Create a secret key").click()
    get_button(page, "Save").click()
    host.secret_key = page.locator(".copyable code").inner_text()

    phone = new_page(**PHONE)
    assert snippet in phone.goto(f"{host.url}/?consent=true").text()
    type_tags(phone, "rain;")
    get_button(phone, "Reject storm").click()
    get_button(phone, "Accept thunder").click()
    wait_until(phone, lambda: len(get_logged_actions()) == 3)
    get_button(phone, "Save").click()
    expect(phone.get_by_text("Saved: rain; thunder")).to_be_visible()
    assert get_logged_actions() == [("typed", "rain"), ("reject", "storm"), ("accept", "thunder")]
    outcome = Outcome.objects.get()
    assert (outcome.origins, outcome.is_confirmed) == (["typed", "suggested"], True)
    assert Assignment.objects.get(origin="suggested").post.tagger.external_id == "u1"
    assert phone.context.cookies() == []


def test_the_page_downloads_only_one_script_of_15_kb_at_most(page, site):
    requests = []
    page.on("requestfinished", lambda request: requests.append(request))
    page.goto(site.url)
    type_tags(page, "rain;")
    [script] = [
        r for r in requests if r.url.startswith(site.tagsite) and r.resource_type != "fetch"
    ]
    assert 5_000 < script.sizes()["responseBodySize"] <= 15_000


def test_nothing_is_logged_until_consent_is_passed(page, site):
    site.secret_key = ""
    page.goto(site.url)
    type_tags(page, "rain;")
    get_button(page, "Reject storm").click()
    expect(get_button(page, "Accept thunder")).to_be_visible()
    assert not Tagging.objects.exists()
    page.evaluate("tags.dataset.tagsiteConsent = true")
    wait_until(page, Tagging.objects.exists)
    get_button(page, "Accept thunder").click()
    expect(get_button(page, "Accept storm")).to_be_hidden()
    get_button(page, "Save").click()
    assert not wait_until(page, Outcome.objects.first).is_confirmed
    assert get_logged_actions() == [("accept", "thunder")]


def test_a_late_field_in_a_dialog_has_its_own_collection_and_language(page, site, rebuild):
    recipes = Operator("recipes", *[["rain", "hot soup"]] * 3)
    rebuild(of=recipes.collection)
    page.goto(site.url)
    type_tags(page, "rain;")
    attributes = {
        "value": "rain",
        "data-tagsite": "",
        "data-tagsite-key": recipes.issue("public", origins=[site.url]),
        "data-tagsite-delimiter": " ",
        "data-tagsite-labels": '{"accept": "{tag} annehmen"}',
    }
    page.evaluate(ADD_FIELD_SCRIPT, attributes)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".pills bdi")).to_have_text(["hot soup"])
    get_button(dialog, "hot soup annehmen").click()
    expect(page.locator("#late")).to_have_value('rain "hot soup"')
    expect(page.locator("form .pills bdi")).to_have_text(["storm", "thunder"])
    page.evaluate("late.remove()")
    expect(page.locator("tagsite-tags")).to_have_count(1)


def test_a_value_that_the_page_sets_is_shown_and_left_as_it_is(page, site):
    page.goto(site.url)
    type_tags(page, "rain;")
    page.evaluate("""tags.value = 'fog ;12" vinyl;'""")
    expect(get_chips(page)).to_have_text(["fog", '12" vinyl'])
    expect(page.locator("#tags")).to_have_value('fog ;12" vinyl;')


def test_a_bad_signature_falls_back_to_anonymous_suggestions(page, site):
    site.secret_key = "not the key"
    page.goto(f"{site.url}/?consent=true")
    type_tags(page, "rain;")
    get_button(page, "Accept thunder").click()
    expect(get_chips(page)).to_have_text(["rain", "thunder"])
    assert not Tagging.objects.exists()


@pytest.mark.parametrize("error_pattern", ["origin .* is not registered", "revoked"])
def test_a_refused_key_leaves_the_plain_form_and_logs_a_warning(page, site, photos, error_pattern):
    if error_pattern == "revoked":
        keys.revoke_keys(photos.collection.keys.all())
    else:
        site.public_key = photos.public_key
    with page.expect_console_message(
        lambda message: re.match(f"Tagsite: .*{error_pattern}", message.text)
    ):
        page.goto(site.url)
    assert_plain_form_saves(page)


def test_with_the_server_stopped_the_form_is_plain(page, site):
    with socket.socket() as stopped:
        stopped.bind(("127.0.0.1", 0))
        site.tagsite = f"http://127.0.0.1:{stopped.getsockname()[1]}"
        page.goto(site.url)
        assert_plain_form_saves(page)


def test_a_slow_server_does_not_replace_a_field_during_typing(page, site):
    deferred = []
    page.route("**/api/v1/tags/*", lambda route: deferred.append(route), times=1)
    page.goto(site.url)
    page.locator("#tags").press_sequentially("ra")
    with page.expect_response("**/api/v1/tags/*"):
        wait_until(page, lambda: deferred)[0].continue_()
    page.wait_for_timeout(600)
    assert_plain_form_saves(page)


def test_a_server_that_stops_midway_loses_no_tags(page, site):
    page.goto(site.url)
    type_tags(page, "rain;")
    page.route("**/api/v1/**", lambda route: route.abort())
    type_tags(page, "fog")
    get_button(page, "Save").click()
    expect(page.get_by_text("Saved: rain; fog")).to_be_visible()
