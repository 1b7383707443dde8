import html
import re

import pytest
from django.contrib.auth.models import Group

from tagsite.catalog.models import Collection, Tag
from tagsite.moderation import changesets
from tagsite.moderation.change_validation import Change
from tagsite.moderation.models import Action, ChangeSet
from tagsite.moderation.queues import jobs
from tests.support.fixtures import Person

CHANGES = "/admin/moderation/changeset/"


class Moderator(Person):
    """Works through the admin pages. Each step returns the text of the page it ends on."""

    def __init__(self, name):
        super().__init__(name, is_staff=True)
        self.account.groups.add(Group.objects.get(name="Moderators"))

    def read(self, address, **query):
        return self._extract_text(self.get(address, query, follow=True))

    def send(self, address, **fields):
        return self._extract_text(self.post(address, fields, format="multipart", follow=True))

    def click(self, action, *keys, **fields):
        ids = [str(Tag.objects.get(key=key).pk) for key in keys]
        return self.send(f"{CHANGES}click/", do=" ".join([action, *ids]), **fields)

    def preview(self, action, tag, other="", **fields):
        collection = Collection.objects.get(slug="default")
        rule = {"collection": collection.pk, "action": action, "tag": tag, "other": other}
        return self.send(f"{CHANGES}rules/", **rule, **fields)

    def confirm(self, **fields):
        hidden = re.findall(r'name="(payload|seen)" value="([^"]*)"', self.html)
        return self.send(f"{CHANGES}confirm/", **dict(hidden), **fields)

    def rule(self, *rule, **fields):
        self.preview(*rule)
        return self.confirm(**fields)

    def undo(self, change_set=None):
        return self.send((change_set or ChangeSet.objects.latest("pk")).get_absolute_url())

    def get_tag_page(self, key):
        return self.read(f"/admin/catalog/tag/{Tag.objects.get(key=key).pk}/change/")

    def list_queue(self, model):
        response = self.get(f"/admin/moderation/{model}/")
        self._extract_text(response)
        return list(response.context["cl"].result_list)

    def _extract_text(self, response):
        assert response.status_code == 200
        self.html = response.text
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def moderator(db):
    return Moderator("moderator")


@pytest.fixture
def colleague(db):
    return Moderator("colleague")


@pytest.fixture
def change(collection, moderator):
    """Apply changes given as (action, tag) or (action, tag, other)."""

    def change(*rows):
        expected = [Change(Action(action), *names) for action, *names in rows]
        return changesets.apply_changes(collection.pk, expected, author=moderator.account)

    return change


@pytest.fixture
def run_job(collection):
    return lambda name: jobs.run_job(name, collection.pk, force=True)
