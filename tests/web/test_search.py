"""The header's search box, which takes title words or tags."""

import pytest

from tagsite.web.views import gallery


def get_result_ids(client, url="/search/", **query):
    return [resource.pk for resource in client.get(url, query).context["page"].resources]


@pytest.mark.parametrize("text", ["Field Recording", "c++", "rain c++", "rain, field recording"])
def test_tag_names_find_their_resources(owner, visitor, text):
    tags = ["field recording", "C++", "rain"]
    public, private = owner.save(tags), owner.save(tags, private=True)
    owner.save(["drum"])
    assert get_result_ids(visitor, q=text) == [public["id"]]
    assert get_result_ids(owner, "/mine/", q=text) == [private["id"], public["id"]]
    assert get_result_ids(visitor, q=text, tags="drum") == []


def test_title_and_tag_matches_are_paged_together(owner, visitor, monkeypatch):
    monkeypatch.setattr(gallery, "TILES_PER_PAGE", 2)
    rows = [("Rain", "x"), ("Take", "rain"), ("Rain", "rain"), ("Take", "rain"), ("Rain", "x")]
    ids = [owner.save([tag], title=title)["id"] for title, tag in rows]
    assert get_result_ids(visitor, q="rain") == [ids[4], ids[3]]
    assert get_result_ids(visitor, q="rain", before=ids[3]) == [ids[2], ids[1]]
    assert get_result_ids(visitor, q="rain", after=ids[0]) == [ids[2], ids[1]]


def test_the_page_says_that_nothing_matches_only_if_no_tag_does(owner, visitor):
    owner.save(["thunder"])
    assert "Nothing matches" not in visitor.get("/search/", {"q": "thund"}).text
    assert "Nothing matches" in visitor.get("/search/", {"q": "hail"}).text
