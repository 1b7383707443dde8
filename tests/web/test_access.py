"""Send each request of `access_table.py` as each caller. Every URL pattern must have a row."""

import re
import uuid
from copy import deepcopy
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.urls import get_resolver
from django.utils import timezone

from tagsite.apikeys import keys
from tagsite.catalog.models import Key, Post, Resource, StorageQuota, Tag
from tagsite.moderation import changesets
from tagsite.moderation.change_validation import Change
from tagsite.moderation.models import Action, Duplicate, NewTag, Proposal, RejectionStats
from tagsite.research.models import Experiment, Export, Replay
from tests.support import media_samples
from tests.support.derivation import derive_pending_uploads
from tests.support.fixtures import Person
from tests.support.operators import ORIGIN, build_event, create_key_client
from tests.web.access_table import ACCESS, ALL


@pytest.fixture
def callers(collection, owner, outsider, visitor, superuser, settings, monkeypatch):
    people = {"anonymous": visitor, "outsider": outsider, "owner": owner, "superuser": superuser}
    for role in ("moderator", "researcher"):
        people[role] = Person(role, is_staff=True)
        people[role].account.groups.add(Group.objects.get(name=f"{role.title()}s"))
    public = Key(kind="public", collection=collection, origins=[ORIGIN])
    people["public key"] = create_key_client(keys.issue_key(public), HTTP_ORIGIN=ORIGIN)
    people["secret key"] = create_key_client(
        keys.issue_key(Key(kind="secret", collection=collection))
    )
    for role in ("owner", "researcher"):
        token = Key(kind="personal", account=people[role].account)
        people[f"{role}'s token"] = create_key_client(keys.issue_key(token))
    settings.METRICS_TOKEN = "metrics-token"
    # The metrics view sets this variable, which must be restored after the test.
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(settings.METRICS_DIRECTORY))
    people["metrics token"] = create_key_client(settings.METRICS_TOKEN)
    return people


@pytest.fixture
def site_ids(callers, collection, weather):
    owner, picture = callers["owner"], media_samples.create_jpeg()
    callers["secret key"].put("/api/v1/external/resources/", {"external_id": "b"})
    public = owner.save(["rain"], "a.jpg", picture)["id"]
    private = owner.save(["project-x"], "b.jpg", picture, private=True)["id"]
    draft = owner.upload("c.jpg", picture).json()["id"]
    derive_pending_uploads()
    return {
        "public": public,
        "private": private,
        "draft": draft,
        "resource_type": ContentType.objects.get_for_model(Resource).pk,
        "post": Post.objects.get(resource=public).pk,
        "private_post": Post.objects.get(resource=private).pk,
        "tag": Tag.objects.get(key="rain").pk,
        "private_tag": Tag.objects.get(key="project-x").pk,
        "user": owner.account.pk,
        "group": Group.objects.get(name="Moderators").pk,
        "token": owner.account.keys.get().pk,
        "key": collection.keys.get(kind="public").pk,
        "collection": collection.pk,
        "source": collection.sources.first().pk,
        "tagger": Resource.objects.get(pk=public).owner_id,
        "quota": StorageQuota.objects.create().pk,
        "live": weather.recommender_id,
        "snapshot": weather.pk,
    }


@pytest.fixture
def moderation_ids(callers, collection, site_ids):
    block = [Change(Action.BLOCK, "spam")]
    rain, storm = Tag.objects.get(key="rain"), Tag.objects.get(key="storm")
    votes = dict.fromkeys(["accepts", "rejects", "people", "rejecters", "share", "score"], 1)
    match_fields = {"match_type": Duplicate.MatchType.CONTEXT, "context_similarity": 1, "score": 1}
    return {
        "change_set": changesets.apply_changes(
            collection.pk, block, author=callers["moderator"].account
        ).pk,
        "new_tag": NewTag.objects.create(tag=storm, taggers=1).pk,
        "duplicate": Duplicate.objects.create(tag=storm, other=rain, **match_fields).pk,
        "rejectionstats": RejectionStats.objects.create(tag=storm, **votes).pk,
        "proposal": Proposal.objects.create(tag=storm, resource_id=site_ids["public"]).pk,
    }


@pytest.fixture
def research_ids(callers, collection, weather):
    owner, tagging = callers["owner"], uuid.uuid4()
    served = owner.request_suggestions("rain", tagging=tagging)
    accept = build_event("accept", served["suggestions"][0]["tag"], served)
    batch = {"tagging": tagging, "events": [accept], "outcome": {"tags": ["rain"]}}
    owner.post("/api/v1/events/", batch)
    b"".join(callers["researcher"].get("/api/v1/exports/").streaming_content)
    experiment = Experiment.objects.create(slug="a", collection=collection, ends_at=timezone.now())
    return {
        "tagging": tagging,
        "served": served["id"],
        "event": accept["id"],
        "export": Export.objects.get().pk,
        "experiment": experiment.pk,
        "replay": Replay.objects.create(collection=collection, method="rank-p").pk,
    }


def send_request(caller, method, url, body=None):
    """Roll back the request's changes and cookies. An upload cannot run in a transaction."""
    if method == "UPLOAD":
        return caller.upload()
    cookies = deepcopy(caller.cookies)
    with transaction.atomic():
        response = getattr(caller, method.lower())(url, body)
        transaction.set_rollback(True)
    caller.cookies = cookies
    return response


def is_authorized(response):
    """Any redirect other than to a login page or admin's index means that the view ran."""
    target = urlsplit(response.get("Location", "")).path
    # Admin redirects to its index for a row that it hides.
    if target in ("/accounts/login/", "/admin/login/", "/admin/"):
        return False
    if response.status_code in (401, 403, 404):
        return False
    # An empty form gets 400 only from a view that has authorized the caller.
    assert response.status_code <= 400, response.request
    return True


def iter_routes(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        yield from iter_routes(pattern, route) if hasattr(pattern, "url_patterns") else [route]


def test_every_url_pattern_has_a_row():
    paths = {urlsplit(re.sub(r"{\w+}", "1", url)).path for _, url, *_ in ACCESS}
    paths.remove("/metrics")  # Answered by a middleware.
    assert {get_resolver().resolve(path).route for path in paths} == set(
        iter_routes(get_resolver())
    )


def test_each_url_authorizes_the_expected_callers(callers, site_ids, moderation_ids, research_ids):
    assert callers.keys() == ALL
    mismatches = []
    for methods, url, expected, *body in ACCESS:
        for method in methods.split():
            request = method, url.format(**site_ids, **moderation_ids, **research_ids), *body
            for name, caller in callers.items():
                response = send_request(caller, *request)
                if is_authorized(response) != (name in expected):
                    mismatches.append(f"{method} {url}: {name} got {response}")
    assert not mismatches, "\n".join(mismatches)
