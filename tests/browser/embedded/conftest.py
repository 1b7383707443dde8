import pytest

from tests.browser.embedded.example_host import host
from tests.browser.embedded.tag_controls import form_site
from tests.support.operators import photos

__all__ = ["form_site", "host", "photos"]


@pytest.fixture
def site(host, photos):
    """The example site, set up for the photos collection."""
    host.public_key = photos.issue("public", origins=[host.url])
    host.secret_key = photos.secret_key
    return host
