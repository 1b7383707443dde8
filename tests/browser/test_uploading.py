"""The upload page, with invalid files, reloads and a lost network."""

import re

import pytest
from playwright.sync_api import expect

from tagsite.catalog.models import Assignment, DiscardedUpload, Resource, Tag
from tagsite.research.models import Event, Outcome
from tagsite.web.views import resources as resource_pages
from tests.browser.site_pages import (
    DESKTOP,
    PHONE,
    add_files,
    fits_viewport,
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

pytestmark = pytest.mark.django_db(transaction=True)

AUDIO = media_samples.create_wav()
UPLOADS, CHANGES = "**/api/v1/resources/", "**/api/v1/resources/*/"


@pytest.fixture
def page(new_page, live_server, owner, weather, request):
    page = new_page(**getattr(request, "param", DESKTOP))
    sign_in(page, live_server.url)
    return page


def get_stored_tags():
    """Return each upload's tags by file name."""
    return {
        resource.upload.name: [
            assignment.tag.name
            for assignment in Assignment.objects.filter(post__resource=resource).order_by(
                "position"
            )
        ]
        for resource in Resource.objects.exclude(upload=None).select_related("upload")
    }


@pytest.mark.parametrize("page", [DESKTOP, PHONE], ids=["desktop", "phone"], indirect=True)
def test_thirty_one_files_and_a_corrupt_one(page, visitor):
    sounds = {f"take{number:02}.wav": AUDIO for number in range(25)}
    photos = {f"photo{n}.jpg": media_samples.create_jpeg(keywords=["for_mom"]) for n in range(6)}
    held_routes = []
    page.route(UPLOADS, lambda route: held_routes.append(route))
    add_files(page, {**sounds, "corrupt.jpg": photos["photo0.jpg"][:200], **photos})

    first = get_form(page, "take00.wav")
    expect(first.get_by_role("progressbar")).to_be_visible()
    expect(first.locator("tagsite-player")).to_be_visible()
    type_tags(first, "rain,")
    get_button(first, "Accept thunder").click()
    get_button(first, "Copy tags to all").click()
    page.route(UPLOADS, lambda route: route.continue_())
    for route in held_routes:
        route.continue_()
    wait_for_uploads(page, 31)
    expect(get_tile(page, "corrupt.jpg")).to_contain_text("damaged")
    expect(open_form(page, "corrupt.jpg").get_by_role("alert").last).to_contain_text("damaged")

    get_button(open_form(page, "take03.wav"), "Remove thunder").click()
    photo = open_form(page, "photo5.jpg")
    photo.scroll_into_view_if_needed()
    expect(photo.locator("img")).to_have_js_property("naturalWidth", 64)
    get_button(photo, "Accept for_mom").click()
    photo.get_by_label("Private").check()
    assert fits_viewport(page)
    get_button(open_form(page, "corrupt.jpg"), "Discard").click()
    get_button(page, "Save all").click()

    expect(page.get_by_role("heading", name="My uploads")).to_be_visible(timeout=60_000)
    expected = {name: ["rain", "thunder"] for name in sounds | photos}
    expected |= {"take03.wav": ["rain"], "photo5.jpg": ["rain", "thunder", "for_mom"]}
    assert get_stored_tags() == expected
    assert visitor.get_completions("rain") == {"rain": 5 + 30}
    assert Event.objects.filter(kind="accept", key="thunder").count() == 1
    assert Assignment.objects.filter(tag__key="rain", origin="copied").count() == 30


def test_copying_to_selected_files_and_undoing_it(page):
    add_files(page, dict.fromkeys(["a.wav", "b.wav", "c.wav"], AUDIO))
    type_tags(open_form(page, "b.wav"), "own,")
    page.get_by_label("Select b.wav").check()
    type_tags(open_form(page, "a.wav"), "rain,own,")
    get_button(page, "Copy to selected").click()
    expect(get_tile(page, "c.wav")).to_contain_text("No tags")
    form = open_form(page, "b.wav")
    expect(get_chips(form)).to_have_text(["own", "rain"])
    get_button(page, "Undo copy").click()
    expect(get_chips(form)).to_have_text(["own"])


def test_undoing_a_copy_restores_a_rejection(page):
    add_files(page, dict.fromkeys(["a.wav", "b.wav"], AUDIO))
    type_tags(open_form(page, "b.wav"), "rain,")
    get_button(page, "Reject storm").click()
    type_tags(open_form(page, "a.wav"), "Storm,")
    get_button(page, "Copy tags to all").click()
    get_button(page, "Undo copy").click()
    get_button(page, "Save all").click()
    expect(page.get_by_role("heading", name="My uploads")).to_be_visible()
    post = Resource.objects.get(upload__name="b.wav").posts.get()
    assert (post.tag_keys, post.rejected) == (["rain"], ["storm"])


def test_dropping_the_same_files_after_a_reload_adds_each_once(page):
    sounds = {f"take{number:02}.wav": AUDIO for number in range(12)}
    files = {"corrupt.jpg": media_samples.create_jpeg()[:200], **sounds}
    request_indexes = iter(range(100))
    page.route(UPLOADS, lambda route: route.continue_() if next(request_indexes) < 5 else None)
    add_files(page, files)
    wait_for_uploads(page, 4)
    for name in ["take00.wav", "take01.wav", "take07.wav"]:
        type_tags(open_form(page, name), "secret,")
        get_private_checkbox(page).check()
    get_button(open_form(page, "take00.wav"), "Save").click()
    expect(page.locator(".receipt")).to_be_visible()

    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.unroute_all()
    expect(page.locator(".draft-name")).to_have_text(["corrupt.jpg", *list(sounds)[1:]])
    expect(page.get_by_text("8 files are missing: take04.wav, take05.wav")).to_be_visible()
    expect(get_form(page, "corrupt.jpg")).to_contain_text("damaged")
    get_button(open_form(page, "corrupt.jpg"), "Discard").click()
    add_files(page, sounds)
    expect(page.get_by_text("4 files were added before: take00.wav, take01.wav")).to_be_visible()
    get_button(page, "Save all").click()

    expect(page.get_by_role("heading", name="My uploads")).to_be_visible(timeout=30_000)
    uploads = Resource.objects.exclude(upload=None).order_by("title")
    assert [upload.title for upload in uploads] == list(sounds)
    private_titles = [upload.title for upload in uploads if upload.is_private]
    assert private_titles == ["take00.wav", "take01.wav", "take07.wav"]
    assert [name for name in sounds if get_stored_tags()[name] == ["secret"]] == private_titles


def test_duplicates_are_found_by_content_on_any_page_of_drafts(page, owner, monkeypatch):
    monkeypatch.setattr(resource_pages, "DRAFTS_PER_PAGE", 1)
    for name in ["a.wav", "b.wav"]:
        owner.upload(name, AUDIO)
    page.reload()
    expect(page.get_by_text("Drafts 1 to 1 of 2")).to_be_visible()
    add_files(page, {"a.wav": AUDIO[:-1] + bytes([AUDIO[-1] ^ 1]), "b.wav": AUDIO})
    expect(page.get_by_text("1 file was added before: b.wav")).to_be_visible()
    wait_for_uploads(page, 2)
    get_button(page, "Save all").click()
    expect(get_form(page, "b.wav")).to_be_visible()
    assert Resource.objects.exclude(upload=None).count() == 3


@pytest.mark.parametrize("is_offline", [False, True], ids=["online", "offline"])
def test_a_file_discarded_as_its_upload_ends_is_gone(page, owner, is_offline):
    held_routes = []
    page.route(UPLOADS, lambda route: held_routes.append(route))
    add_files(page, {"a.wav": AUDIO})
    wait_until(page, lambda: held_routes)
    # The server has stored the file, and the page has no response yet.
    [storage_key] = filter(
        re.compile(r"tagsite:\d+:").match, page.evaluate("Object.keys(localStorage)")
    )
    assert owner.upload("a.wav", upload_id=storage_key.rpartition(":")[2]).status_code == 201
    page.context.set_offline(is_offline)
    get_button(page, "Discard").click()
    if is_offline:
        page.goto("about:blank")
        page.context.set_offline(False)
        page.go_back()
    wait_until(page, lambda: DiscardedUpload.objects.exists() and not get_stored_tags())
    expect(page.get_by_role("heading", name="Upload")).to_be_visible()
    expect(get_form(page, "a.wav")).to_have_count(0)


def test_a_reload_and_a_lost_network_lose_nothing(page):
    add_files(page, {"a.wav": AUDIO})
    wait_for_uploads(page, 1)
    with page.expect_response(CHANGES):
        type_tags(page, "rain,")
    page.route(CHANGES, lambda route: route.abort())
    page.route(UPLOADS, lambda route: route.abort())
    get_button(page, "Reject storm").click()
    get_form(page, "a.wav").get_by_label("Title").fill("On the roof")
    add_files(page, {"b.wav": AUDIO})
    type_tags(open_form(page, "b.wav"), "wind,")
    expect(page.get_by_text("Trying again")).to_have_count(2)

    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    a = get_form(page, "a.wav")
    expect(a.get_by_label("Title")).to_have_value("On the roof")
    expect(get_button(a, "Accept thunder")).to_be_visible()
    expect(get_button(a, "Accept storm")).to_have_count(0)
    expect(open_form(page, "b.wav")).to_contain_text("Add it again")
    add_files(page, {"b.wav": AUDIO})
    get_button(page, "Save all").click()
    page.unroute_all()

    expect(page.get_by_role("heading", name="My uploads")).to_be_visible(timeout=30_000)
    assert get_stored_tags() == {"a.wav": ["rain"], "b.wav": ["wind"]}


def test_a_blocked_tag_clears_nothing_and_a_double_click_saves_once(page, given):
    given(["the"])
    Tag.objects.filter(key="the").update(state=Tag.State.BLOCKED)
    add_files(page, {"a.wav": AUDIO})
    type_tags(page, "the, rain, wind")
    get_button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="“the”")).to_be_visible()
    expect(get_chips(page)).to_have_text(["the", "rain", "wind"])

    get_button(page, "Remove the").click()
    saves = []
    page.on(
        "request",
        lambda request: '"draft":false' in (request.post_data or "") and saves.append(request),
    )
    get_button(page, "Save").dblclick()
    expect(page.get_by_role("heading", name="a.wav")).to_be_visible()
    assert (get_stored_tags(), len(saves), Outcome.objects.count()) == (
        {"a.wav": ["rain", "wind"]},
        1,
        1,
    )


def test_a_muted_tag_is_not_suggested_for_the_next_file(page, owner):
    add_files(page, dict.fromkeys(["a.wav", "b.wav"], AUDIO))
    type_tags(page, "rain,")
    get_button(page, "Reject storm").click()
    with page.expect_response("**/muted-tags/"):
        page.get_by_role("button", name="Never suggest storm").click()
    type_tags(open_form(page, "b.wav"), "rain,")
    expect(get_button(page, "Accept thunder")).to_be_visible()
    expect(get_button(page, "Accept storm")).to_have_count(0)


def test_the_description_is_sent_with_suggestion_requests(page):
    add_files(page, {"a.wav": AUDIO})
    with page.expect_request(
        lambda request: "/suggestions/" in request.url and "Lisbon" in request.post_data
    ):
        page.get_by_label("Description").fill("Rain in Lisbon")


def test_the_common_spelling_is_offered_and_the_typed_one_is_kept(page, given):
    given(*[["field-recording"]] * 12)
    add_files(page, {"a.wav": AUDIO})
    type_tags(page, "field-recoding,")
    expect(
        page.get_by_role("button", name=re.compile(r"field-recording \(12 uses\)"))
    ).to_be_visible()
    get_button(page, "Save").click()
    expect(page.locator(".tag bdi")).to_have_text(["field-recoding"])


def test_uploading_editing_and_deleting_by_keyboard_alone(page):
    def activate(name):
        link = page.get_by_role("main").get_by_role("link", name=name, exact=True)
        tab_to(get_button(page, name).or_(link))
        page.keyboard.press("Enter")

    def tab_to(target):
        expect(target).to_be_attached()
        for _ in range(40):
            if target.evaluate("node => node.matches(':focus')"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    # The listener attaches asynchronously, so it must be requested well before the key press.
    with page.expect_file_chooser() as chooser:
        tab_to(page.locator("#files"))
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "a.wav", "mimeType": "audio/wav", "buffer": AUDIO})
    tab_to(page.get_by_role("combobox", name="Tags"))
    page.keyboard.type('field recording,12" vinyl,rain,')
    activate("Accept storm")
    activate("Save")
    tags = ["field recording", '12" vinyl', "rain", "storm"]
    expect(page.locator(".tag bdi")).to_have_text(tags)

    activate("Edit")
    activate("Accept thunder")
    activate("Save")
    expect(page.locator(".tag bdi")).to_have_text([*tags, "thunder"])
    activate("Delete")
    activate("Delete for good")
    expect(page.get_by_text("“a.wav” was deleted.")).to_be_visible()
    assert get_stored_tags() == {}
