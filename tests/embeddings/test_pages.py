"""Similar uploads and image search on the site's pages."""

import pytest

from tagsite.embeddings import jobs, queries


def get_tile_ids(client, url, name="tiles", **query):
    return [tile.resource.pk for tile in client.get(url, query).context[name]]


@pytest.fixture
def red_uploads(encoded_excerpts, owner, upload, draw, monkeypatch):
    """A public, a private and an untagged private red image. Every phrase means red."""
    public = upload(owner, draw("red"), tags=["ball"], title="Ball")
    private = upload(owner, draw("red", margin=30), tags=["ball"], private=True)
    untagged = upload(owner, draw("red", margin=20), private=True)
    upload(owner, draw("blue"), tags=["ball"], title="Red herring")
    monkeypatch.setattr(jobs, "embed_phrase", lambda _: queries.load_embedding(public["id"]))
    return public["id"], private["id"], untagged["id"]


def test_similar_uploads_include_private_ones_only_for_their_owner(red_uploads, owner, outsider):
    public, *private = red_uploads
    url = f"/resources/{public}/"
    assert sorted(get_tile_ids(owner, url, "similar_tiles")) == private
    assert "Similar uploads" in owner.get(url).text
    assert "Similar uploads" not in outsider.get(url).text


def test_image_search_runs_when_asked_or_when_no_text_matches(red_uploads, owner, visitor):
    public, private, _untagged = red_uploads
    assert get_tile_ids(visitor, "/search/", q="crimson") == [public]
    assert public not in get_tile_ids(visitor, "/search/", q="red")
    assert get_tile_ids(owner, "/search/", q="red", by="picture") == [public]
    assert sorted(get_tile_ids(owner, "/mine/", q="crimson")) == list(red_uploads)
    assert sorted(get_tile_ids(owner, "/mine/", q="crimson", tags="ball")) == [public, private]


def test_an_unavailable_encoder_is_reported_unless_it_is_turned_off(owner, visitor, monkeypatch):
    resource = owner.save(["rain"])
    assert "pictures" not in visitor.get("/search/", {"q": "rain"}).text
    assert "pictures" not in visitor.get("/search/", {"q": "hail"}).text
    monkeypatch.setenv("TAGSITE_ENCODERS", "on")
    assert "Find pictures that show" in visitor.get("/search/", {"q": "rain"}).text
    assert "was not searched" in visitor.get("/search/", {"q": "hail"}).text
    assert get_tile_ids(visitor, "/search/", q="rain", by="picture") == [resource["id"]]
