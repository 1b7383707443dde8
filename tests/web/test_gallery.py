"""The justified grid, and a resource's page."""

import html
import re

import pytest

from recommender import Folksonomy, Post
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Tag
from tagsite.web.galleries import Tile
from tagsite.web.templatetags.formatting import format_duration


def get_neighbors(client, url):
    context = client.get(url).context
    return context["previous_id"], context["next_id"]


def get_tile_urls(response):
    return [html.unescape(url) for url in re.findall(r'href="(/resources/[^"]+)"', response.text)]


@pytest.mark.parametrize(
    ("width", "height", "expected"),
    [(4000, 3000, 16), (2000, 3000, 8), (9000, 100, 32), (1, 9000, 6), (None, None, 16)],
)
def test_tile_width_follows_the_aspect_ratio(width, height, expected):
    assert Tile(None, [], {"kind": "image", "width": width, "height": height}).width == expected


def test_duration_format():
    assert list(map(format_duration, [None, 0.2, 59.6, 3725])) == ["", "0:00", "1:00", "1:02:05"]


def test_the_home_page_omits_synthetic_posts(collection, owner, visitor):
    posts = Folksonomy.from_posts([Post("user", "resource", 1, "Generated", ["rain"])])
    importer.import_posts(collection, posts, source_name="starter", synthetic=True)
    assert "Add the first upload" in visitor.get("/").text
    assert "Generated" in visitor.get(Tag.objects.get(key="rain").get_absolute_url()).text
    resource = owner.save(["rain"])
    assert get_tile_urls(visitor.get("/")) == [resource["url"]]


def test_previous_and_next_stay_in_the_gallery_that_was_open(owner, outsider, visitor):
    first = owner.save(["rain, heavy"])["id"]
    private = owner.save(["rain, heavy"], private=True)["id"]
    other = outsider.save(["drum"])["id"]
    middle = owner.save(["rain, heavy"])["id"]
    owner.upload()
    last = outsider.save(["rain, heavy"])["id"]

    assert get_neighbors(visitor, f"/resources/{middle}/") == (last, other)
    tag_page = visitor.get(Tag.objects.get(key="rain, heavy").get_absolute_url())
    assert get_neighbors(visitor, get_tile_urls(tag_page)[1]) == (last, first)
    own_url = get_tile_urls(owner.get("/mine/"))[0]
    assert get_neighbors(owner, own_url) == (None, private)
    assert get_neighbors(visitor, own_url) == (last, other)
    assert get_neighbors(owner, f"/resources/{private}/") == (middle, first)
