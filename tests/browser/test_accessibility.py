import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tagsite.catalog.models import Tag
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
from tests.support.derivation import derive_pending_uploads

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize(
    "device", [DESKTOP, {**PHONE, "color_scheme": "dark"}], ids=["desktop light", "phone dark"]
)
def test_no_page_has_a_serious_axe_violation(live_server, new_page, owner, weather, device):
    page, axe, findings, hosts = new_page(**device), Axe(), [], set()
    page.on(
        "request",
        lambda request: request.url.startswith("http") and hosts.add(request.url.split("/")[2]),
    )

    def audit_pages(*urls):
        for url in urls or [None]:
            if url:
                page.goto(live_server.url + url)
            if url == "/api/docs/":
                expect(page.get_by_text("/api/v1/suggestions/").first).to_be_visible()
            findings.extend(
                (page.url, violation["id"], violation["nodes"][0]["html"])
                for violation in axe.run(page).response["violations"]
                if violation["impact"] in ("serious", "critical")
            )
            if not fits_viewport(page):
                findings.append((page.url, "horizontal overflow"))

    photo = owner.save(["rain", "x" * 200], f"wren_{'x' * 99}.jpg", media_samples.create_jpeg())[
        "url"
    ]
    audio = owner.save(["rain"], private=True)["url"]
    derive_pending_uploads()
    audit_pages("/", "/tags/", Tag.objects.get(key="rain").get_absolute_url(), photo, "/nothing/")
    audit_pages("/accounts/login/", "/accounts/signup/", "/accounts/password/reset/", "/api/docs/")
    sign_in(page, live_server.url)
    add_files(
        page,
        {"a.wav": media_samples.create_wav(), "b.jpg": media_samples.create_jpeg(), "c.jpg": b"x"},
    )
    type_tags(page.get_by_role("form", name="a.wav"), "rain,")
    expect(get_button(page, "Accept storm")).to_be_visible()
    expect(page.get_by_text("1 failed")).to_be_visible()
    audit_pages()
    page.get_by_label("Select all").check()
    audit_pages()
    page.goto(f"{live_server.url}/mine/")
    page.get_by_label("Select all").check()
    audit_pages()
    audit_pages("/search/?q=wren&tags=rain", audio, f"{photo}edit/", f"{photo}delete/")
    audit_pages("/account/", "/account/delete/", "/accounts/password/change/", "/accounts/email/")
    assert findings == []
    assert hosts == {live_server.url.split("/")[2]}
