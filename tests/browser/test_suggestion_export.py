import csv
import io

import pytest
from playwright.sync_api import expect

from tests.browser.site_pages import (
    DESKTOP,
    PHONE,
    add_files,
    get_button,
    get_chips,
    sign_in,
    type_tags,
)
from tests.support import media_samples

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_an_accept_and_a_reject_reach_the_export(
    live_server, new_page, owner, weather, command, device
):
    page = new_page(**device)
    sign_in(page, live_server.url)
    expect(page.get_by_text("You take part in research")).to_be_visible()
    add_files(page, {"roof.wav": media_samples.create_wav()})
    type_tags(page, "rain,")
    get_button(page, "Reject storm").click()
    get_button(page, "Accept thunder").click()
    expect(get_chips(page)).to_have_text(["rain", "thunder"])
    get_button(page, "Save").click()

    expect(page.get_by_role("heading", name="roof.wav")).to_be_visible()
    expect(page.locator(".tag bdi")).to_have_text(["rain", "thunder"])
    rows = list(csv.DictReader(io.StringIO(command("export_log")[0])))
    choices = {(row["tag"], row["action"], row["kept"], row["status"]) for row in rows}
    assert ("thunder", "accepted", "true", "saved") in choices
    assert ("storm", "rejected", "false", "saved") in choices
