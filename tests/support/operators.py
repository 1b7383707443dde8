"""An operator's site as Tagsite sees it: a collection, a page with a key, a server with another."""

import uuid
from urllib.parse import urlencode

import pytest

from examples.host.serve import sign
from recommender import Folksonomy, Post
from tagsite.apikeys import keys
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection, Key
from tests.support.fixtures import Person

ORIGIN = "https://host.example"
RESOURCES = "/api/v1/external/resources/"


def create_key_client(key, **headers):
    client = Person()
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {key}", **headers)
    return client


def get_error(response):
    [error] = response.json()["errors"]
    return response.status_code, error["code"]


def build_event(kind, tag, answer):
    return {"id": uuid.uuid4(), "sequence": 1, "kind": kind, "tag": tag, "list": answer["id"]}


class Operator:
    def __init__(self, slug, *tag_lists):
        self.collection = Collection.objects.create(slug=slug, name=slug)
        if tag_lists:
            self.load(*tag_lists)
        self.public_key = self.issue("public", origins=[ORIGIN])
        self.secret_key = self.issue("secret")
        self.page = create_key_client(self.public_key, HTTP_ORIGIN=ORIGIN)
        self.server = create_key_client(self.secret_key)

    def load(self, *tag_lists, source="export.csv"):
        """User u0 tags resource r0 with the first list, and so on."""
        posts = [Post(f"u{n}", f"r{n}", n, None, tags) for n, tags in enumerate(tag_lists)]
        importer.import_posts(self.collection, Folksonomy.from_posts(posts), source_name=source)

    def issue(self, kind, **fields):
        return keys.issue_key(Key(kind=kind, collection=self.collection, **fields))

    def signed(self, user, resource=""):
        signature = sign(self.secret_key, user, resource)
        return {"user": user, "external_id": resource, "signature": signature}

    def save(self, external_id, **fields):
        response = self.server.put(RESOURCES, {"external_id": external_id, **fields})
        assert response.status_code == 200, response.json()
        return response.json()

    def read(self, external_id):
        return self.server.get(RESOURCES, {"external_id": external_id})

    def delete(self, what, **query):
        return self.server.delete(f"/api/v1/external/{what}/?{urlencode(query)}").status_code


@pytest.fixture
def photos(rebuild):
    """A closed collection in which rain suggests storm and thunder, and u3 has tagged a drum."""
    operator = Operator("photos", *[["rain", "thunder", "storm"]] * 3, ["drum"])
    rebuild(of=operator.collection)
    return operator
