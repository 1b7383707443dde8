"""Names that break other tagging products, followed from saving to every place that shows them."""

import threading

import pytest
from django.db import connection
from django.utils.html import escape

from tagsite.catalog.models import Tag

AWKWARD = [
    *("samalús", "雨", "дождь", "🌧️", "Zähler", "Zahler", "sıra", "sira", "C", "C++", "C#"),
    *("AC/DC", "44.1kHz", "what?", "007", "null", "<b>x</b>", "=1+1", "-12dB", '12" vinyl'),
    *("Crosby, Stills", "100%", "a_b", "back\\slash", "{braces}", "it's"),
]


@pytest.mark.parametrize(
    "spellings", [["rain", "Rain", " RAIN "], ["caf\u00e9", "cafe\u0301"], ["a b", "a \t b"]]
)
def test_spellings_of_one_tag(owner, spellings):
    saved = [owner.save([spelling])["tags"] for spelling in spellings]
    assert saved == [spellings[:1]] * len(spellings)
    assert owner.save(spellings)["tags"] == spellings[:1]
    assert list(Tag.objects.values_list("uses", flat=True)) == [len(spellings) + 1]


@pytest.mark.parametrize("private", [False, True])
def test_the_only_public_tagger_corrects_the_case(owner, outsider, private):
    owner.save(["berlin"])
    resource = owner.save(["berlin"], private=private)
    outsider.save(["BERLIN"], private=True)
    assert owner.change(resource, tags=["Berlin"]).json()["tags"] == ["Berlin"]
    assert list(outsider.get_completions("ber")) == ["Berlin"]


def test_a_shared_tag_keeps_its_case(owner, outsider):
    resource = owner.save(["berlin"])
    outsider.save(["berlin"])
    assert owner.change(resource, tags=["Berlin"]).json()["tags"] == ["berlin"]


def test_awkward_names_stay_whole_and_apart(owner, visitor, superuser, rebuild):
    resource = owner.save(["anchor", *AWKWARD])
    rebuild()
    assert resource["tags"] == ["anchor", *AWKWARD]
    assert sorted(visitor.get_suggested_tags("anchor", limit=100)) == sorted(AWKWARD)
    pages = [visitor.get(url).text for url in (resource["url"], "/tags/")]
    for name in AWKWARD:
        tag = Tag.objects.get(name=name)
        assert next(iter(visitor.get_completions(name))) == name
        found = visitor.get("/api/v1/resources/", {"tag": name}).json()["results"]
        assert [each["id"] for each in found] == [resource["id"]]
        own_page = visitor.get(tag.get_absolute_url()).text
        admin_page = superuser.get(f"/admin/catalog/tag/{tag.pk}/change/", follow=True).text
        for html in [*pages, own_page, admin_page]:
            assert escape(name) in html
            assert "<b>x</b>" not in html


def test_a_dotted_capital_i_is_completed(owner):
    owner.save(["İstanbul"])
    assert owner.get_completions("ist") == {"İstanbul": 1}


def test_an_overlong_tag_is_refused_by_name_and_nothing_changes(owner):
    resource = owner.save(["x" * 255])
    response = owner.change(resource, tags=["rain", "<b>x</b>" * 32])
    [error] = response.json()["errors"]
    assert (response.status_code, error["field"]) == (400, "tags.1")
    assert "<b>x</b>" in error["message"]
    assert "255" in error["message"]
    assert owner.get(f"/api/v1/resources/{resource['id']}/").json()["tags"] == ["x" * 255]


@pytest.mark.django_db(transaction=True)
def test_two_saves_at_once_create_one_tag(owner, outsider):
    rounds, statuses = 8, []
    together = threading.Barrier(2)

    def save(person, spell, order):
        for number in range(rounds):
            draft = person.upload().json()
            tags = [spell(f"hail {number}"), spell(f"sleet {number}")][::order]
            together.wait(timeout=30)
            statuses.append(person.change(draft, tags=tags, draft=False).status_code)
        connection.close()

    arguments = [(owner, str.title, 1), (outsider, str.lower, -1)]
    threads = [threading.Thread(target=save, args=each) for each in arguments]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert statuses == [200] * 2 * rounds
    assert list(Tag.objects.values_list("uses", flat=True)) == [2] * 2 * rounds
