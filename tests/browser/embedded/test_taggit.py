"""docs/taggit.md, run on examples/taggit_site: export, import, embed, and sync on save."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tagsite.catalog.models import Resource
from tests.browser.site_pages import get_button, get_chips, type_tags, wait_until
from tests.support.operators import Operator
from tests.support.programs import ROOT
from tests.support.servers import find_free_port

pytestmark = pytest.mark.django_db(transaction=True)

MANAGE = [sys.executable, ROOT / "examples/taggit_site/manage.py"]
CREATE_PHOTOS = """
from django.core.management import call_command
call_command("migrate", run_syncdb=True)
for author in "abc":
    Photo.objects.create(author=author, title="Roof").tags.add("heavy rain", "thunder")
Photo.objects.create(author="d", title="Plan", is_private=True).tags.add("heavy rain", "secret")
"""


@contextmanager
def run_taggit_site(page, directory, port, **environment):
    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    arguments = [*MANAGE, "runserver", "--noreload", f"127.0.0.1:{port}"]
    with subprocess.Popen(arguments, cwd=directory, env=os.environ | environment) as process:
        try:
            wait_until(page, is_listening)
            yield
        finally:
            process.terminate()


def save_form(page, expected_tags):
    with page.expect_navigation():
        get_button(page, "Save").click()
    saved_tags = page.get_by_role("list", name="Saved tags").get_by_role("listitem")
    assert sorted(saved_tags.all_inner_texts()) == expected_tags


def test_export_embed_and_sync(page, live_server, command, rebuild, tmp_path):
    subprocess.run([*MANAGE, "shell", "-c", CREATE_PHOTOS], cwd=tmp_path, check=True)
    export_path = tmp_path / "photos.jsonl"
    export_path.write_bytes(subprocess.check_output([*MANAGE, "export_tags"], cwd=tmp_path))
    operator = Operator("photos")
    rebuild(of=operator.collection)  # Selects a method that is quick to fit, for the import.
    command("import_tags", export_path, "--collection", "photos")
    rebuild(of=operator.collection)
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    environment = {
        "HOST_TAGSITE_URL": live_server.url,
        "HOST_PUBLIC_KEY": operator.issue("public", origins=[url]),
        "HOST_SECRET_KEY": operator.secret_key,
    }

    def get_synced_posts(photo_id):
        posts = operator.read(photo_id).json()["posts"]
        return [(post["user"], sorted(post["tags"])) for post in posts]

    with run_taggit_site(page, tmp_path, port, **environment):
        page.goto(url)
        page.get_by_label("Author").fill("e")
        page.get_by_label("Title").fill("Night")
        page.get_by_label("Description").fill("On the porch")
        type_tags(page, "heavy rain,")
        expect(page.locator(".pills bdi")).to_have_text(["thunder"])
        save_form(page, ["heavy rain"])

        type_tags(page, '12" vinyl,')
        expect(page.get_by_role("alert")).to_contain_text('did not take 12" vinyl')
        page.get_by_role("combobox").fill('"Crosby, Stills",')
        get_button(page, "Accept thunder").click()
        save_form(page, ["Crosby, Stills", "heavy rain", "thunder"])
        assert get_synced_posts("5") == [("e", ["Crosby, Stills", "heavy rain", "thunder"])]
        assert Resource.objects.get(external_id="5").description == "On the porch"

        # An imported photo is updated. A Django form needs no `format` for a single tag.
        page.goto(f"{url}/1/")
        expect(get_chips(page)).to_have_count(2)
        page.evaluate("""() => new Promise((resolve) => {
          new MutationObserver(resolve).observe(id_tags.parentNode, { childList: true });
          id_tags.removeAttribute("data-tagsite-format");
        })""")
        get_button(page, "Remove thunder").click()
        save_form(page, ["heavy rain"])
        assert get_synced_posts("1") == [("a", ["heavy rain"])]
