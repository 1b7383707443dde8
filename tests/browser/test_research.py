import csv

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone
from playwright.sync_api import expect

from tagsite.suggestions import training
from tests.browser.site_pages import (
    DESKTOP,
    PHONE,
    add_files,
    fits_viewport,
    get_button,
    sign_in,
    type_tags,
)
from tests.support import media_samples
from tests.support.fixtures import Person

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("design", ["between_subjects", "interleaving"])
def test_a_study_from_design_to_export(design, live_server, new_page, owner, collection, weather):
    Person("researcher", is_staff=True).account.groups.add(Group.objects.get(name="Researchers"))
    page = new_page(**DESKTOP)
    sign_in(page, live_server.url, "researcher")
    page.goto(f"{live_server.url}/admin/research/experiment/add/")
    page.get_by_label("Short name").fill("study")
    page.get_by_label("Design").select_option(design)
    page.locator("#id_ends_at_0").fill(f"{timezone.now().year + 2}-01-01")
    page.locator("#id_ends_at_1").fill("00:00")
    for number, name in enumerate("ab"):
        page.locator(f"#id_arms-{number}-name").fill(name)
        page.locator(f"#id_arms-{number}-method").select_option("rank-p")
    get_button(page, "Save").click()
    expect(page.get_by_text("Unknown: the log has fewer than")).to_be_visible()
    page.get_by_text("Launch", exact=True).click()
    get_button(page, "Freeze and launch").click()
    expect(page.get_by_text("waiting for the models of a, b")).to_be_visible()
    for recommender in training.get_active_recommenders(collection):
        training.rebuild_recommender(recommender)

    tagger = new_page(**DESKTOP)
    sign_in(tagger, live_server.url)
    add_files(tagger, {"roof.wav": media_samples.create_wav()})
    type_tags(tagger, "rain,")
    get_button(tagger, "Accept thunder").click()
    get_button(tagger, "Save").click()
    expect(tagger.get_by_role("heading", name="roof.wav")).to_be_visible()

    page.locator("#content").get_by_role("link", name="Dashboard").click()
    get_button(page, "Refresh now").click()
    expect(page.get_by_text("study: Running")).to_be_visible()
    expect(page.locator("#suggested")).to_contain_text("50.0%")
    expect(page.locator("#preference")).to_have_count(int(design == "interleaving"))
    expect(page.locator(".plot")).to_have_count(2)
    page.set_viewport_size(PHONE["viewport"])
    assert fits_viewport(page)

    page.get_by_role("link", name="Export these taggings").click()
    assert fits_viewport(page)
    with page.expect_download() as download:
        get_button(page, "Download").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert ("study", "thunder", "accepted") in {
        (r["experiment"], r["tag"], r["action"]) for r in rows
    }
