import html
import re

import pytest
from django.contrib import admin
from django.core import mail
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tagsite.accounts.models import User
from tagsite.catalog.models import Collection, Post, Tag, Tagger
from tagsite.research.models import Event, Impression, Outcome, Tagging
from tagsite.web.views import gallery
from tests.support.fixtures import PASSWORD

TAGGING = "00000000-0000-4000-8000-000000000001"


def get_titles(response):
    return [resource.title for resource in response.context["page"].resources]


def follow_link(client, response, direction):
    link = re.search(f'rel="{direction}" href="([^"]+)"', response.text)
    return link and client.get(response.request["PATH_INFO"] + html.unescape(link[1]))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "rain"}, ["HeavyRain_02.wav", "Rainbow café"]),
        ({"q": "heavy RAIN 02"}, ["HeavyRain_02.wav"]),
        ({"q": "cafe"}, ["Rainbow café"]),
        ({"q": "東京"}, ["雨の東京"]),
        ({"q": "🚆"}, ["A train 🚆"]),
        ({"q": "rain & !x:* '\\"}, []),
        ({"tags": 'Wet, "a, b"'}, ["HeavyRain_02.wav"]),
        ({"tags": "wet", "q": "bow"}, []),
        ({"tags": "wet, unknown"}, []),
        ({"q": "a\0b"}, []),
    ],
)
def test_search_by_title_and_tags(owner, visitor, query, expected):
    owner.save(["wet", "a, b"], title="HeavyRain_02.wav")
    for title in ["Rainbow café", "A train 🚆", "雨の東京"]:
        owner.save(["wet"], title=title)
    assert sorted(get_titles(visitor.get("/search/", query))) == expected


def test_a_tags_page_pages_both_ways_and_shows_related_tags(given, rebuild, visitor, monkeypatch):
    monkeypatch.setattr(gallery, "TILES_PER_PAGE", 24)
    given(*[["rain", "wind"]] * 50, ["drum"])
    rebuild()
    first = visitor.get(Tag.objects.get(key="rain").get_absolute_url())
    assert [tag.name for tag in first.context["related_tags"]] == ["wind"]
    second = follow_link(visitor, first, "next")
    last = follow_link(visitor, second, "next")
    assert get_titles(first) + get_titles(second) + get_titles(last) == [
        f"Item {n}" for n in range(49, -1, -1)
    ]
    assert follow_link(visitor, last, "next") is follow_link(visitor, first, "prev") is None
    back = follow_link(visitor, follow_link(visitor, last, "prev"), "prev")
    assert (get_titles(back), follow_link(visitor, back, "prev")) == (get_titles(first), None)


def test_a_title_is_escaped_and_gets_line_breaks(owner, visitor):
    resource = owner.save(["rain"], title="<b>roof_take_3.wav")
    assert "<bdi>&lt;b&gt;roof_<wbr>take_<wbr>3.wav</bdi>" in visitor.get(resource["url"]).text
    assert "<bdi>&lt;b&gt;roof_take_3.wav</bdi>" in visitor.get("/").text


def test_the_cloud_pages_from_common_to_rare(given, visitor):
    given([f"t{number:03}" for number in range(160)], ["t159"])
    first = visitor.get("/tags/")
    assert first.context["sized_tags"][-1] == (Tag.objects.get(key="t159"), 5)
    assert len(follow_link(visitor, first, "next").context["sized_tags"]) == 10


def test_each_page_makes_a_fixed_number_of_queries(owner, given, rebuild):
    def count_queries(resource):
        rain = Tag.objects.get(key="rain").get_absolute_url()
        pages = [
            "/",
            "/mine/",
            "/tags/",
            rain,
            "/search/?q=take&tags=rain",
            "/upload/",
            "/account/",
        ]
        pages += [resource["url"], resource["url"] + "edit/", "/api/v1/resources/?mine=true"]
        query_counts = {}
        for number, page in enumerate(pages):
            with CaptureQueriesContext(connection) as queries:
                assert owner.get(page).status_code == 200
            query_counts[number] = len(queries)
        return query_counts

    def create_resources(size):
        for _ in range(size):
            owner.change(owner.upload().json(), tags=["rain", "draft"])
            resource = owner.save(["rain", *(f"tag {n}" for n in range(size))])
        given(*[["rain"]] * size)
        rebuild()
        return resource

    assert count_queries(create_resources(1)) == count_queries(create_resources(12))


def test_pages_forbid_other_hosts_and_inline_script(visitor):
    policy = visitor.get("/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
    assert visitor.get("/missing/")["Content-Security-Policy"] == policy
    api_docs_policy = visitor.get("/api/docs/")["Content-Security-Policy"]
    assert api_docs_policy == f"{policy}; style-src 'self' 'unsafe-inline'"


@pytest.mark.parametrize(
    ("choice", "has_research_consent"), [("yes", True), ("no", False), ("", None)]
)
def test_sign_up_asks_about_research(db, choice, has_research_consent):
    form = {
        "username": "new",
        "password1": PASSWORD,
        "password2": PASSWORD,
        "takes_part": choice,
    }
    Client().post("/accounts/signup/", form)
    assert (
        User.objects.values_list("has_research_consent", flat=True).first() is has_research_consent
    )


def test_opting_out_erases_the_log_and_the_page_says_so(owner, weather):
    assert owner.request_suggestions("rain", tagging=TAGGING)["logged"]
    assert "You take part" in owner.get("/upload/").text
    owner.post("/account/", {"takes_part": "no"}, format="multipart")
    assert not owner.request_suggestions("rain", tagging=TAGGING)["logged"]
    assert "nothing you do here is logged" in owner.get("/upload/").text
    assert not Tagging.objects.exists()


def test_guessing_a_password_is_throttled_in_admin_too(owner):
    client = Client()
    assert client.post("/admin/login/").url.startswith("/accounts/login/")
    for password in ["wrong"] * 5 + [PASSWORD]:
        response = client.post("/accounts/login/", {"login": "owner", "password": password})
    assert "Too many failed" in response.text


def test_a_password_is_reset_by_e_mail_or_the_page_says_why_not(owner, settings):
    client, new = Client(), "another long passphrase"
    assert "no mail server" in client.get("/accounts/password/reset/").text
    settings.SENDS_EMAIL = True
    User.objects.update(email="owner@example.org")
    assert 'name="email"' in client.get("/accounts/password/reset/").text
    client.post("/accounts/password/reset/", {"email": "owner@example.org"})
    form = client.get(re.search(r"http://\S+", mail.outbox[0].body)[0]).url
    client.post(form, {"password1": new, "password2": new})
    assert User.objects.get().check_password(new)


def test_every_admin_page_opens_and_shared_rows_cannot_be_deleted(superuser, weather):
    impression = superuser.request_suggestions("rain", tagging=TAGGING)
    seen = {"id": TAGGING, "sequence": 1, "kind": "seen", "list": impression["id"]}
    superuser.post("/api/v1/events/", {"tagging": TAGGING, "events": [seen]})
    superuser.save(["rain"], tagging=TAGGING)

    def get_status(model, view, *args):
        meta = model._meta
        url = reverse(f"admin:{meta.app_label}_{meta.model_name}_{view}", args=args)
        return superuser.get(url, follow=True).status_code

    for model in admin.site._registry:
        assert get_status(model, "changelist") == 200
        if row := model._default_manager.first():
            assert get_status(model, "change", row.pk) == 200
    for model in [Tag, Tagger, Collection, Post, Tagging, Impression, Event, Outcome]:
        assert get_status(model, "delete", model.objects.first().pk) in (403, 404)
