import pytest
from django.contrib.auth.models import Group
from playwright.sync_api import expect

from tagsite.catalog.models import Tag
from tagsite.moderation.queues import jobs
from tests.browser.site_pages import DESKTOP, PHONE, get_button, sign_in
from tests.support.fixtures import Person

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_moderator_merges_a_duplicate_and_undoes_it(
    live_server, new_page, given, collection, screen
):
    Person("moderator", is_staff=True).account.groups.add(Group.objects.get(name="Moderators"))
    given(["car", "road"], ["car"], ["cars", "road"], ["car", "cars"])
    jobs.run_job("duplicates", collection.pk)
    cars = Tag.objects.get(key="cars")
    page = new_page(**screen)
    sign_in(page, live_server.url, "moderator")

    page.goto(f"{live_server.url}/admin/")
    page.get_by_role("link", name="1 Likely duplicates").click()
    page.get_by_label("Why").fill("one word")
    get_button(page, "Merge").click()
    expect(page.locator(".figures dd")).to_have_text(["2", "1", "4"])
    get_button(page, "Apply").click()
    expect(page.get_by_text("Nothing to decide.")).to_be_visible()
    visitor = new_page()
    visitor.goto(live_server.url + cars.get_absolute_url())
    expect(visitor.get_by_role("heading", name="car", exact=True)).to_be_visible()

    page.get_by_role("link", name="See it, or undo it").click()
    expect(page.get_by_text("one word")).to_be_visible()
    get_button(page, "Undo").click()
    expect(page.get_by_text("Undone by moderator")).to_be_visible()
    visitor.goto(live_server.url + cars.get_absolute_url())
    expect(visitor.get_by_role("heading", name="cars", exact=True)).to_be_visible()
