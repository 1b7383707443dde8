"""Fixtures: a tag form that calls the API as the widget does, a researcher, and experiments."""

import json
import re
import uuid
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from tagsite.research import experiments
from tagsite.research.models import Experiment
from tagsite.suggestions import training
from tests.support.fixtures import Person

DASHBOARD_URL = "/admin/research/dailyrollup/"


def get_page_text(response):
    assert response.status_code == 200
    return " ".join(re.sub("<[^>]*>", " ", response.text).split())


class TaggingForm:
    """One user's tagging of one upload."""

    def __init__(self, person):
        self.person, self.id, self.sequence = person, str(uuid.uuid4()), 0
        self.resource = person.upload().json()

    def request_suggestions(self, *tags, **fields):
        fields = {"tagging": self.id, "resource": self.resource["id"], "limit": 20, **fields}
        self.response = self.person.request_suggestions(*tags, **fields)
        return self.response

    def build_event(self, kind, tag=None, **fields):
        self.sequence += 1
        content = {"kind": kind, "tag": tag, "list": self.response["id"]}
        return {"id": str(uuid.uuid4()), "sequence": self.sequence, **content, **fields}

    def send_events(self, *events):
        return self.person.post("/api/v1/events/", {"tagging": self.id, "events": events})

    def send_event(self, kind, tag=None, **fields):
        assert self.send_events(self.build_event(kind, tag, **fields)).json()["refused"] == []

    def save(self, *tags, **fields):
        saved = self.person.change(self.resource, tags=tags, draft=False, tagging=self.id, **fields)
        assert saved.status_code == 200, saved.json()


@pytest.fixture
def open_form():
    return TaggingForm


@pytest.fixture
def tag_upload(weather):
    """Given rain: sees storm, thunder and roof but not wind, rejects storm, accepts thunder."""

    def tag_upload(person, *more_tags, **fields):
        form = TaggingForm(person)
        form.request_suggestions("rain")
        form.send_event("seen", count=3)
        form.send_event("reject", "storm")
        form.send_event("accept", "thunder")
        form.save("rain", "thunder", *more_tags, origins={"thunder": "suggested"}, **fields)
        return form

    return tag_upload


@pytest.fixture
def export_rows(command):
    def export_rows(table="shown", *options):
        text, _ = command("export_log", "--format", "jsonl", "--table", table, *options)
        return [json.loads(line) for line in text.splitlines()]

    return export_rows


@pytest.fixture
def researcher(db):
    person = Person("researcher", is_staff=True)
    person.account.groups.add(Group.objects.get(name="Researchers"))
    return person


@pytest.fixture
def create_experiment(collection):
    """Create an experiment with one arm for each method, named a, b and so on."""

    def create_experiment(*methods, slug="study", launch=True, build=True, weights=None, **fields):
        fields = {"ends_at": timezone.now() + timedelta(days=7), **fields}
        experiment = Experiment.objects.create(slug=slug, collection=collection, **fields)
        for name, method, weight in zip("abcdefg", methods, weights or [1] * 7, strict=False):
            experiment.arms.create(name=name, method=method, weight=weight)
        if launch:
            experiments.launch_experiment(experiment)
        if launch and build:
            for recommender in training.get_active_recommenders(collection):
                training.rebuild_recommender(recommender)
        return experiment

    return create_experiment
