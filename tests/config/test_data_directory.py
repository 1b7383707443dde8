from concurrent.futures import ThreadPoolExecutor

import pytest

from tagsite.config import data_directory
from tagsite.config.errors import SetupError


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGSITE_HOME", str(tmp_path / "new" / "home"))
    return tmp_path / "new" / "home"


def test_the_home_and_its_secrets_are_private(directory):
    data_directory.get_or_create_secret("key")
    assert directory.stat().st_mode & 0o777 == 0o700
    assert (directory / "key").stat().st_mode & 0o777 == 0o600


def test_racing_callers_agree_on_one_secret(directory):
    with ThreadPoolExecutor(16) as pool:
        (secret,) = set(pool.map(data_directory.get_or_create_secret, ["key"] * 64))
    assert len(secret) >= 50
    assert [file.name for file in directory.iterdir()] == ["key"]
    assert data_directory.get_or_create_secret("other") != secret


def test_a_home_that_cannot_be_made_is_named(directory):
    directory.parent.touch()
    with pytest.raises(SetupError, match="Cannot create TAGSITE_HOME"):
        data_directory.ensure_directory()
