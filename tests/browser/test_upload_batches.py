"""The upload page's grid: selection, and the keywords, captions and sidecars of many files."""

import pytest
from playwright.sync_api import expect

from recommender.media import xmp
from tagsite.catalog.models import Resource
from tests.browser.site_pages import (
    DESKTOP,
    add_files,
    get_button,
    get_chips,
    get_form,
    get_private_checkbox,
    get_tile,
    open_form,
    sign_in,
    type_tags,
    wait_for_uploads,
    wait_until,
)
from tests.support import media_samples
from tests.support.derivation import derive_pending_uploads

pytestmark = pytest.mark.django_db(transaction=True)

UPLOADS = "**/api/v1/resources/"


@pytest.fixture
def page(new_page, live_server, owner, weather):
    page = new_page(**DESKTOP)
    sign_in(page, live_server.url)
    return page


def save_all(page):
    get_button(page, "Save all").click()
    expect(page.get_by_role("heading", name="My uploads")).to_be_visible(timeout=30_000)


def get_saved_values(owner, *names):
    results = owner.get("/api/v1/resources/", {"mine": True}).json()["results"]
    return {item["file"]["name"]: [item[name] for name in names] for item in results}


def make_sidecar(title, description, keywords=()):
    properties = {"dc:title": title, "dc:description": description}
    return xmp.update_packet(properties=properties, keywords=keywords)


def test_one_form_edits_a_selected_range(page, owner):
    add_files(page, {f"{name}.wav": media_samples.create_wav() for name in "abcd"})
    type_tags(page, "old,own,")
    get_button(page, "Copy tags to all").click()
    get_button(open_form(page, "b.wav"), "Remove own").click()
    page.get_by_label("Select a.wav").check()
    page.get_by_label("Select c.wav").click(modifiers=["Shift"])
    form = get_form(page, "Selected files")
    expect(form).to_contain_text("3 files selected")
    expect(get_chips(form)).to_have_text(["old"])
    get_button(form, "Remove old").click()
    get_private_checkbox(page).check()
    type_tags(form, "new,unfinished")
    save_all(page)
    assert get_saved_values(owner, "tags", "private") == {
        "a.wav": [["own", "new", "unfinished"], True],
        "b.wav": [["new", "unfinished"], True],
        "c.wav": [["own", "new", "unfinished"], True],
        "d.wav": [["old", "own"], False],
    }


def test_the_keyboard_opens_and_selects_tiles(page):
    add_files(page, {f"{name}.wav": media_samples.create_wav() for name in "abc"})
    get_tile(page, "a.wav").get_by_role("button").focus()
    page.keyboard.press("ArrowRight")
    expect(get_form(page, "b.wav")).to_be_visible()
    for key in ["Tab", "Space", "End", "Space"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="2 files selected")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    get_button(page, "Discard selected").press("Enter")
    expect(get_form(page, "a.wav")).to_be_visible()
    expect(page.locator(".draft-tile")).to_have_count(1)


def test_accepting_keywords_skips_rejections_and_includes_pending_uploads(page, owner):
    add_files(page, {"a.jpg": media_samples.create_jpeg(keywords=["harbour", "boat"])})
    get_button(page, "Reject boat").click()
    held_routes = []
    page.route(UPLOADS, lambda route: held_routes.append(route))
    add_files(page, {"b.jpg": media_samples.create_jpeg(keywords=["boat"])})
    get_button(page, "Accept the files' own keywords").click()
    wait_until(page, lambda: held_routes)[0].continue_()
    expect(get_tile(page, "b.jpg")).to_contain_text("boat")
    save_all(page)
    assert get_saved_values(owner, "tags") == {"a.jpg": [["harbour"]], "b.jpg": [["boat"]]}


@pytest.mark.parametrize("order", [1, -1], ids=["photo first", "sidecar first"])
def test_a_sidecar_joins_its_photo(page, owner, order):
    sidecar = make_sidecar("Harbour", "At dawn", ["boat"])
    files = [("IMG_1.jpg", media_samples.create_jpeg()), ("IMG_1.xmp", sidecar)][::order]
    add_files(page, dict(files[:1]))
    wait_for_uploads(page, 1)
    add_files(page, dict(files[1:]))
    form = get_form(page, "IMG_1.jpg")
    expect(form).to_contain_text("With IMG_1.xmp")
    expect(page.locator(".draft-tile")).to_have_count(1)
    expect(form.get_by_label("Description")).to_have_value("At dawn")
    get_button(form, "Accept boat").click()
    get_button(form, "Save").click()
    expect(page.get_by_role("heading", name="Harbour")).to_be_visible()
    assert get_saved_values(owner, "description", "tags") == {"IMG_1.jpg": ["At dawn", ["boat"]]}


def test_unseen_text_from_files_is_reviewed_before_it_is_published(page, owner):
    files = {"first.wav": media_samples.create_wav()}
    for name in "ab":
        files[f"{name}.jpg"] = media_samples.create_jpeg()
        files[f"{name}.jpg.xmp"] = make_sidecar(f"Title {name}", f"Caption {name}")
    add_files(page, files)
    get_button(page, "Save all").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Caption b", timeout=30_000)
    assert [item.title for item in Resource.objects.filter(source=None, is_draft=False)] == [
        "first.wav"
    ]
    dialog.get_by_label("b.jpg").uncheck()
    get_button(dialog, "Save these files").click()
    expect(page.get_by_role("heading", name="My uploads")).to_be_visible()
    assert get_saved_values(owner, "title", "description") == {
        "first.wav": ["first.wav", ""],
        "a.jpg": ["Title a", "Caption a"],
        "b.jpg": ["b.jpg", ""],
    }


def test_a_derived_waveform_appears_without_a_reload(page):
    add_files(page, dict.fromkeys(["a.wav", "b.wav"], media_samples.create_wav()))
    wait_for_uploads(page, 2)
    expect(page.locator(".draft-tile .waveform")).to_have_count(0)
    derive_pending_uploads()
    expect(page.locator(".draft-tile .waveform")).to_have_count(2, timeout=30_000)


def test_a_file_that_cannot_be_cleaned_is_shared_only_on_request(page, visitor, live_server):
    add_files(page, {"notes.txt": b"51.5, -0.1"})
    expect(page.get_by_label("Let others download it")).not_to_be_checked()
    get_button(page, "Save").click()
    expect(page.get_by_text("Others cannot download this file")).to_be_visible()
    file_url = f"{page.url.removeprefix(live_server.url)}file/"
    assert visitor.head(file_url).status_code == 404
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Let others download it").check()
    get_button(page, "Save").click()
    expect(page.get_by_role("link", name="Edit")).to_be_visible()
    assert visitor.head(file_url).status_code == 200


def test_suggestions_refresh_when_the_embedding_is_ready_without_moving_chips(page):
    embedding = "pending"

    def set_embedding_state(route):
        body = route.fetch().json()
        for resource in body.get("results", [body]):
            resource["embedding"] = embedding
        route.fulfill(json=body)

    def add_content_suggestion(route):
        body = route.fetch().json()
        if embedding == "ready":
            body["suggestions"].insert(0, {"tag": "cat", "score": 1, "reason": "", "chosen": True})
        route.fulfill(json=body)

    page.route("**/api/v1/resources/*", set_embedding_state)
    page.route("**/api/v1/suggestions/", add_content_suggestion)
    add_files(page, {"IMG_1.jpg": media_samples.create_jpeg(keywords=["sofa"])})
    expect(page.get_by_text("Looking for tags")).to_be_visible()
    chip = get_button(page, "Accept sofa")
    chip.hover()
    position = chip.bounding_box()
    embedding = "ready"
    expect(get_button(page, "Accept cat")).to_be_visible(timeout=30_000)
    expect(page.get_by_text("Looking for tags")).to_be_hidden()
    assert chip.bounding_box() == position
    page.unroute_all(behavior="ignoreErrors")
