import json
import subprocess
import zipfile

from tests.browser.embedded.tag_controls import NODE_MODULES


def test_the_zip_matches_the_directory_and_requires_no_host_permission(extension):
    with zipfile.ZipFile(f"{extension}.zip") as zip_file:
        assert sorted(zip_file.namelist()) == sorted(path.name for path in extension.iterdir())
        manifest = json.loads(zip_file.read("manifest.json"))
    assert manifest["permissions"] == ["activeTab", "alarms", "scripting"]
    assert manifest.keys().isdisjoint({"host_permissions", "content_scripts"})


def test_mozillas_linter_passes(extension):
    command = [NODE_MODULES / ".bin/web-ext", "lint", "--output=json"]
    result = subprocess.run(command, cwd=extension, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    # Chromium needs the service worker that Firefox ignores.
    warnings = [warning["code"] for warning in json.loads(result.stdout)["warnings"]]
    assert warnings == ["BACKGROUND_SERVICE_WORKER_IGNORED"]
