"""From an uploaded workbook to the setup checklist, in the browser."""

from playwright.sync_api import expect

from tagsite.catalog import tasks
from tagsite.catalog.models import ImportJob
from tests.support.export_samples import write_sheets


def test_an_operator_imports_a_workbook_from_the_checklist(
    page, live_server, superuser, collection
):
    def click_and_run_worker(button_name):
        page.get_by_role("button", name=button_name, exact=True).click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        tasks.run_import_job(ImportJob.objects.get().pk)

    cookies = superuser.cookies.values()
    page.context.add_cookies(
        [{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies]
    )
    page.goto(f"{live_server.url}/admin/catalog/collection/{collection.pk}/change/")
    page.get_by_role("link", name="Import a file").click()
    content = write_sheets({"Sounds": [["id", "title", "topics"], [1, "Storm", "rain, tin roof"]]})
    page.get_by_label("File").set_input_files({"name": "a.xlsx", "mimeType": "", "buffer": content})
    click_and_run_worker("Upload and preview")

    expect(page.get_by_role("alert")).to_contain_text("no tags column")
    page.get_by_label("Tags, several in a cell").select_option(label="topics")
    click_and_run_worker("Read again")
    expect(page.locator(".samples .tag")).to_have_text(["rain", "tin roof"])

    click_and_run_worker("Import")
    page.get_by_role("link", name="Continue to the snippet").click()
    expect(page.get_by_text("Tags in use: 2")).to_be_visible()
    assert ImportJob.objects.get().progress > 0
