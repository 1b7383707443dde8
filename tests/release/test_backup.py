"""A release's backup, restored by the `restore` command and read over HTTP."""

import io
import json
import os
import subprocess
import sys
from zipfile import ZipFile

import pytest
from PIL import ExifTags, Image

from examples.host.serve import sign
from tests.release.client import EXPORT_TABLES, ORIGIN, PASSWORD, Client, read_site, run_server
from tests.release.releases import RELEASES, get_fixture_path
from tests.support.programs import ROOT

MANAGE_COMMAND = [sys.executable, str(ROOT / "manage.py")]
DERIVE_UPLOADS = "from tests.support import derivation; derivation.derive_pending_uploads()"
RESTORE_WITHOUT_MIGRATING = """
import sys
from tagsite import cli
from tagsite.core import schema

schema.migrate = sys.exit
sys.exit(cli.main())
"""


def run_command(command, environment):
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def drop_new_fields(actual, expected):
    """Return `actual` without the dictionary keys that `expected` lacks, at any depth."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            key: drop_new_fields(actual[key], expected[key]) for key in expected.keys() & actual
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(drop_new_fields, actual, expected, strict=True))
    return actual


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def recorded(release):
    return json.loads(get_fixture_path(release, "backup.json").read_text())


@pytest.fixture(scope="module")
def credentials(recorded):
    return recorded["credentials"]


@pytest.fixture(scope="module")
def environment(release, tmp_path_factory):
    return os.environ | {"TAGSITE_HOME": str(tmp_path_factory.mktemp("restored"))}


@pytest.fixture(scope="module")
def base_url(release, environment):
    backup_path = get_fixture_path(release, "backup.zip")
    assert run_command([*MANAGE_COMMAND, "restore", backup_path], environment).stderr == ""
    with run_server(MANAGE_COMMAND, environment) as url:
        yield url


@pytest.fixture(scope="module", autouse=True)
def state(base_url, credentials):
    """Read before any test writes to the site."""
    return read_site(base_url, credentials)


@pytest.fixture
def sign_in(base_url, credentials):
    return lambda username: Client(base_url, session_id=credentials["sessions"][username])


def find_resource(state, username, file_name):
    resources = state[f"account {username}"]["resources"]
    return next(resource for resource in resources if resource["file"]["name"] == file_name)


def test_uploads_tags_sessions_log_rows_and_pseudonyms_are_unchanged(state, recorded):
    assert all(recorded["state"][f"export {table}"] for table in EXPORT_TABLES)
    for section, expected in recorded["state"].items():
        assert drop_new_fields(state[section], expected) == expected, section


def test_unpublished_uploads_stay_hidden(state, base_url, sign_in):
    for file_name in ("diary.jpg", "draft.png"):
        file = find_resource(state, "participant", file_name)["file"]
        for url in (file["url"], file["thumbnail"]):
            assert sign_in("participant").get(url).status_code == 200
            assert Client(base_url).get(url).status_code == 404


def test_only_the_owner_downloads_the_gps_location(state, base_url, environment, sign_in):
    url = find_resource(state, "participant", "harbour.jpg")["file"]["url"]

    def read_latitude(client):
        exif = Image.open(io.BytesIO(client.get_ok(url).content)).getexif()
        return exif.get_ifd(ExifTags.IFD.GPSInfo).get(ExifTags.GPS.GPSLatitude)

    assert Client(base_url).get(url).status_code == 404
    run_command([*MANAGE_COMMAND, "shell", "-c", DERIVE_UPLOADS], environment)
    assert read_latitude(sign_in("participant"))
    assert not read_latitude(Client(base_url))


@pytest.mark.parametrize("login", ["non-participant", "participant@example.org"])
def test_a_password_signs_in(base_url, login):
    client = Client(base_url)
    client.submit_form("/accounts/login/", login=login, password=PASSWORD)
    assert client.get("/account/", allow_redirects=False).status_code == 200


def test_keys_and_signatures_keep_their_access(base_url, credentials):
    def request_suggestions(signing_key):
        signature = sign(signing_key, "u0", "photo/3")
        body = {"tags": ["rain"], "user": "u0", "external_id": "photo/3", "signature": signature}
        page = Client(base_url, key=credentials["public_key"])
        return page.post("/api/v1/suggestions/", json=body, headers={"Origin": ORIGIN})

    suggestions = request_suggestions(credentials["secret_key"]).json()["suggestions"]
    assert "storm" in [suggestion["tag"] for suggestion in suggestions]
    assert request_suggestions(credentials["revoked_key"]).status_code == 400
    assert Client(base_url, key=credentials["revoked_key"]).get("/api/v1/tags/").status_code == 401


def test_the_live_model_is_blend_and_applies_the_moderation_rules(base_url):
    body = {"tags": ["wind"], "limit": 50}
    response = Client(base_url).post("/api/v1/suggestions/", json=body).json()
    tags = {suggestion["tag"] for suggestion in response["suggestions"]}
    assert response["method"] == "blend"
    assert "rain" in tags
    assert tags.isdisjoint({"spam", "test", "roof", "rainfall", "secret", "taken down"})


def test_a_researcher_sees_the_experiment_and_the_replay(sign_in):
    researcher = sign_in("researcher")
    assert "generous" in researcher.get_ok("/admin/research/experiment/1/change/").text
    replay_page = researcher.get_ok("/admin/research/replay/1/change/").text
    assert "rank-p" in replay_page
    assert "Waiting for a worker" not in replay_page


def test_a_moderator_can_undo_a_released_merge(state, sign_in):
    resource = find_resource(state, "non-participant", "roof.wav")
    assert "rainfall" not in resource["tags"]
    sign_in("moderator").submit_form("/admin/moderation/changeset/1/change/")
    response = sign_in("non-participant").get_ok(f"/api/v1/resources/{resource['id']}/")
    assert "rainfall" in response.json()["tags"]


def test_the_released_schema_can_be_backed_up_before_it_is_migrated(release, tmp_path):
    def read_members(path):
        """Return each member's lines, sorted because COPY has no row order."""
        with ZipFile(path) as archive:
            names = set(archive.namelist()) - {"manifest.json"}
            return {name: sorted(archive.read(name).splitlines()) for name in names}

    environment = os.environ | {"TAGSITE_HOME": str(tmp_path / "home")}
    original, copy = get_fixture_path(release, "backup.zip"), tmp_path / "copy.zip"
    run_command([sys.executable, "-c", RESTORE_WITHOUT_MIGRATING, "restore", original], environment)
    run_command([*MANAGE_COMMAND, "backup", copy], environment)
    assert read_members(copy) == read_members(original)
