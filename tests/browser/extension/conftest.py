import io

import pytest
from django.core.management import call_command

from tagsite.apikeys import keys
from tagsite.catalog.models import Key
from tests.browser.embedded.example_host import host
from tests.browser.embedded.tag_controls import form_site
from tests.browser.extension.desktop import run_desktop
from tests.browser.extension.profile import Profile

__all__ = ["form_site", "host"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Close the browser before the hook that waits for the live server's connections."""
    if profile := (item.funcargs or {}).get("profile"):
        profile.context.close()
    return (yield)


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packed") / "extension"
    call_command("pack_extension", directory, stdout=io.StringIO())
    return directory


@pytest.fixture
def token(owner, weather):
    return keys.issue_key(Key(kind="personal", account=owner.account))


@pytest.fixture
def desktop():
    with run_desktop() as desktop:
        yield desktop


@pytest.fixture
def profile(request, browser, extension, tmp_path):
    """It runs on the `desktop` if the test uses that fixture."""
    desktop = request.getfixturevalue("desktop") if "desktop" in request.fixturenames else None
    profile = Profile(browser.browser_type, tmp_path / "profile", extension, desktop)
    yield profile
    assert not profile.errors
