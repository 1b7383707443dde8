"""The gallery, the audio player, and selection in My uploads."""

import pytest
from playwright.sync_api import expect

from tests.browser.site_pages import DESKTOP, get_button, sign_in, wait_until
from tests.support import media_samples
from tests.support.derivation import derive_pending_uploads

pytestmark = pytest.mark.django_db(transaction=True)

GET_RECTANGLES = "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"


def test_rows_are_justified_and_distant_images_are_not_loaded(new_page, live_server, owner):
    for size in [(64, 48), (48, 64), (96, 48), (72, 48)] * 6:
        owner.save([], "photo.jpg", media_samples.create_jpeg(size=size))
    derive_pending_uploads()
    page = new_page(**DESKTOP)
    page.goto(live_server.url)
    rectangles = page.locator(".tile-media").evaluate_all(GET_RECTANGLES)
    first_row = [item for item in rectangles if item["top"] == rectangles[0]["top"]]
    ratios = [item["width"] / item["height"] for item in first_row[:3]]
    assert ratios == pytest.approx([3 / 2, 2, 3 / 4], abs=0.01)
    assert [item["height"] for item in first_row] == pytest.approx(
        [first_row[0]["height"]] * len(first_row), abs=1
    )
    assert first_row[-1]["right"] == pytest.approx(1280 - first_row[0]["left"], abs=1)

    page = new_page(viewport={"width": 375, "height": 400})
    page.goto(live_server.url, wait_until="networkidle")
    images = page.locator(".tile-media img")
    expect(images.first).to_have_js_property("complete", True)
    expect(images.last).to_have_js_property("naturalWidth", 0)
    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(images.last).to_have_js_property("naturalWidth", 64)


def test_sounds_play_in_place_one_at_a_time_and_seek(page, live_server, owner):
    for name in "ab":
        owner.save([], f"{name}.wav", media_samples.create_wav(seconds=40))
    derive_pending_uploads()
    page.goto(live_server.url)
    get_button(page, "Play a.wav").click()
    expect(get_button(page, "Pause a.wav")).to_be_visible()
    page.get_by_role("slider", name="Position in b.wav").click()
    expect(get_button(page, "Play a.wav")).to_be_visible()
    wait_until(
        page, lambda: page.locator("audio").first.evaluate("audio => audio.currentTime > 20.5")
    )

    page.get_by_role("link", name="b.wav").click()
    page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "0:02 / 0:40")
    page.get_by_role("heading", name="b.wav").click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="a.wav")).to_be_visible()


def test_selecting_many_uploads_to_tag_and_delete_them(page, live_server, owner):
    owner.save(["project-x"], "private.wav", private=True)
    for name in "abc":
        owner.save(["rain"], f"{name}.wav")
    sign_in(page, live_server.url)
    page.goto(f"{live_server.url}/mine/")
    page.get_by_label("Select c.wav").check()
    page.get_by_label("Select a.wav").click(modifiers=["Shift"])
    expect(page.get_by_text("3 selected")).to_be_visible()
    page.get_by_role("combobox", name="Tags to add or remove").press_sequentially("proj")
    page.get_by_role("option", name="project-x").click()
    get_button(page, "Add").click()
    expect(page.locator(".tile-tags")).to_have_text(["rain, project-x"] * 3 + ["project-x"])

    page.get_by_label("Select all").check()
    page.get_by_label("Select b.wav").uncheck()
    get_button(page, "Delete").click()
    get_button(page, "Delete for good").click()
    expect(page.locator(".tile-title a")).to_have_text(["b.wav"])
