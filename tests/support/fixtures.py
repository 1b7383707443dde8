"""An owner, an outsider and a visitor, and short ways to give them data."""

import io

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from rest_framework.test import APIClient

from recommender import Folksonomy, Post
from recommender.normalization import make_tag_key
from tagsite.accounts.models import User
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection
from tagsite.core import tasks
from tagsite.suggestions import training
from tests.support import media_samples

PASSWORD = "a long test passphrase"


class Person(APIClient):
    """A client with an account, or without one, that talks to the site as its pages do."""

    def __init__(self, name=None, **fields):
        super().__init__()
        self.default_format = "json"
        self.account = name and User.objects.create_user(name, password=PASSWORD, **fields)
        if self.account:
            self.force_login(self.account)

    def upload(self, name="take.wav", content=None, **fields):
        file = SimpleUploadedFile(name, media_samples.create_wav() if content is None else content)
        return self.post("/api/v1/resources/", {"file": file, **fields}, format="multipart")

    def change(self, resource, **fields):
        return self.patch(f"/api/v1/resources/{resource['id']}/", fields)

    def save(self, tags, name="take.wav", content=None, **fields):
        """Upload, describe and save. Returns the resource as the API gives it."""
        response = self.change(self.upload(name, content).json(), tags=tags, draft=False, **fields)
        assert response.status_code == 200, response.json()
        return response.json()

    def request_suggestions(self, *tags, **fields):
        response = self.post("/api/v1/suggestions/", {"tags": tags, **fields})
        assert response.status_code == 200, response.json()
        return response.json()

    def get_suggested_tags(self, *tags, **fields):
        return [
            each["tag"]
            for each in self.request_suggestions(*tags, **{"limit": 20, **fields})["suggestions"]
        ]

    def get_completions(self, text):
        """Each completion's name with its count."""
        found = self.get("/api/v1/tags/", {"q": text}).json()["results"]
        return {tag["name"]: tag["uses"] for tag in found}


@pytest.fixture(autouse=True)
def _isolated_site(settings, request):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    uses_database = {"db", "transactional_db"} & {*request.fixturenames}
    if uses_database or request.node.get_closest_marker("django_db"):
        request.getfixturevalue("db")
        cache.clear()  # Its table has no model, so `flush` skips it.


@pytest.fixture(autouse=True)
def queued(monkeypatch):
    """Each task asked for, with its arguments. No worker listens to these tests."""
    sent = []
    monkeypatch.setattr(tasks, "send_task", lambda *message: sent.append(message))
    return sent


@pytest.fixture
def collection(db):
    return Collection.objects.get(slug="default")


@pytest.fixture
def owner(db):
    return Person("owner", has_research_consent=True)


@pytest.fixture
def outsider(db):
    return Person("outsider")


@pytest.fixture
def visitor(db):
    return Person()


@pytest.fixture
def superuser(db):
    return Person("admin", is_staff=True, is_superuser=True, has_research_consent=True)


@pytest.fixture
def given(collection):
    """Import one post per list of tags, each by its own user on its own resource."""

    def given(*tag_lists, into=collection):
        posts = [Post(f"u{n}", f"r{n}", n, f"Item {n}", tags) for n, tags in enumerate(tag_lists)]
        name = f"given-{into.sources.count()}"
        spellings = {make_tag_key(tag): tag for tags in tag_lists for tag in tags}
        folksonomy = Folksonomy.from_posts(posts)
        names = [spellings[key] for key in folksonomy.tags]
        importer.import_posts(into, folksonomy, source_name=name, spellings=names)

    return given


@pytest.fixture
def rebuild(collection):
    """Build a snapshot now: of rank-p by default, because its answers are easy to plant."""

    def rebuild(method="rank-p", of=collection, **options):
        live = training.get_live_recommender(of)
        live.method, live.options = method, options
        live.save()
        return training.rebuild_recommender(live, force=True)

    return rebuild


@pytest.fixture
def weather(given, rebuild):
    """A model in which rain suggests storm and thunder, and then roof and wind."""
    given(*[["rain", "thunder", "storm"]] * 3, ["rain", "wind"], ["rain", "roof"], ["drum", "kick"])
    return rebuild()


@pytest.fixture
def command(db):
    """Run a management command, and return what it wrote to standard output and error."""

    def command(*arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=err)
        return out.getvalue(), err.getvalue()

    return command
