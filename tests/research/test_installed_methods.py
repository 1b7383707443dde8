"""A method from another package's entry point, on the site."""

import sys

import pytest
from django.core.exceptions import ValidationError

from recommender import registry
from tagsite.suggestions.models import Recommender
from tests.support.custom_method import MODULE, install_entry_points


@pytest.fixture(autouse=True)
def _installed_package(tmp_path, monkeypatch):
    (tmp_path / "popular.py").write_text(MODULE)
    install_entry_points(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    registry.find_entry_points.cache_clear()
    yield
    registry.find_entry_points.cache_clear()
    sys.modules.pop("popular", None)


def test_an_installed_method_can_be_live(weather, rebuild, visitor):
    rebuild("popular", k=1).recommender.full_clean()
    response = visitor.request_suggestions("drum")
    assert (response["method"], response["suggestions"][0]["tag"]) == ("popular", "rain")


def test_an_installed_method_can_be_an_arm(owner, weather, create_experiment, open_form):
    for arm in create_experiment("popular", "popular").arms.all():
        arm.full_clean()
    assert open_form(owner).request_suggestions("drum")["method"] == "popular"


def test_the_site_does_not_accept_an_import_path(collection):
    with pytest.raises(ValidationError, match="not a valid choice"):
        Recommender(collection=collection, method="popular:Popular").full_clean()
    assert "popular" not in sys.modules
