import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tagsite.catalog.models import Resource, Tag
from tagsite.core import changelists
from tagsite.moderation.admin import queues

RESOURCES = "/admin/catalog/resource/"
LONG = [
    *(f"catalog/{name}" for name in ["resource", "post", "tagger", "tag"]),
    *(f"research/{name}" for name in ["tagging", "impression", "event", "outcome"]),
    "accounts/user",
]


@pytest.fixture(autouse=True)
def _seven_rows_two_to_a_page(given, monkeypatch):
    given(*([f"tag{number}"] for number in range(7)))
    admin.autodiscover()
    monkeypatch.setattr(changelists, "COUNT_LOOKAHEAD", 4)
    for model in (Resource, Tag):
        monkeypatch.setattr(admin.site.get_model_admin(model), "list_per_page", 2)
        monkeypatch.setattr(admin.site.get_model_admin(model), "list_max_show_all", 3)


def test_a_count_that_was_broken_off_never_reads_as_exact(superuser):
    page = superuser.get(RESOURCES).text
    for count in ["\n4+ resources", "Select all 4+ resources", "All 4+ selected"]:
        assert count in page
    assert "4+ results" in superuser.get("/admin/catalog/tag/", {"q": "tag"}).text
    assert "1 result " in superuser.get("/admin/catalog/tag/", {"q": "tag3"}).text


def test_every_row_can_be_reached_and_the_last_pages_count_exactly(superuser):
    pages = [superuser.get(RESOURCES, {"p": number}) for number in range(1, 5)]
    assert [str(page.context["cl"].result_count) for page in pages] == ["4+", "6+", "7", "7"]
    listed = [row for page in pages for row in page.context["cl"].result_list]
    assert listed == list(Resource.objects.order_by("-pk"))


@pytest.mark.parametrize("page", ["0", "-1", "5", "x", "²", "9" * 30])
def test_a_page_that_does_not_exist_leads_to_the_first(superuser, page):
    assert "Item 6" in superuser.get(RESOURCES, {"p": page}, follow=True).text


@pytest.mark.parametrize("name", LONG)
def test_no_list_counts_its_whole_table(superuser, name):
    with CaptureQueriesContext(connection) as captured:
        assert superuser.get(f"/admin/{name}/", {"_facets": 1}).status_code == 200
    table = f'FROM "{name.replace("/", "_")}"'
    queries = [str(query["sql"]) for query in captured]
    [counting] = [query for query in queries if "COUNT(" in query and table in query]
    assert "LIMIT 5" in counting


def test_a_moderator_who_selects_too_many_is_told_how_many_were_taken(superuser, monkeypatch):
    monkeypatch.setattr(queues, "MAX_SELECTED_ROWS", 5)
    form = {"action": "block", "index": 0, "select_across": 1, "_selected_action": 0}
    page = superuser.post("/admin/catalog/tag/", form, format="multipart", follow=True)
    assert "Only the first 5 rows were taken" in page.text
    assert Tag.objects.filter(state=Tag.State.BLOCKED).count() == 5
