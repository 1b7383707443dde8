import pytest

from recommender import Folksonomy, Post
from tagsite.catalog import search
from tagsite.catalog.imports import importer
from tagsite.catalog.imports.descriptions import clean_description
from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH, Resource


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (None, ""),
        ("a < b & c > d, <email@example.org>", "a < b & c > d, <email@example.org>"),
        ('<p>Rain &amp; <a href="/x">wind</a></p>\n<p>1<br/>2</p>', "Rain & wind\n1\n2"),
        ("x" * 20_000, "x" * MAX_DESCRIPTION_LENGTH),
    ],
    ids=["none", "plain", "html", "long"],
)
def test_an_imported_description_becomes_plain_text(description, expected):
    assert clean_description(description) == expected


def test_an_import_updates_title_and_description_separately(collection):
    def import_post(title, description):
        post = Post("user", "resource", 1, title, ["rain"], description=description)
        counts = importer.import_posts(collection, Folksonomy.from_posts([post]), source_name="a")
        return counts.resources

    def is_found(text):
        resources = Resource.objects.all()
        return search.filter_resources(resources, collection.pk, title=text, tags=()).exists()

    assert import_post("Roof", "Recorded in Lisbon") == 1
    assert is_found("roof lisb")
    assert import_post("Roof", None) == 0
    assert import_post("Attic", None) == 1
    assert is_found("attic lisbon")
    assert import_post(None, "Recorded in Porto") == 1
    assert is_found("attic porto")
    assert not is_found("lisbon")
    assert Resource.objects.values_list("title", "description").get() == (
        "Attic",
        "Recorded in Porto",
    )
