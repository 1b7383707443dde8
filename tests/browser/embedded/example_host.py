"""The example site on a second loopback origin, and the events that it logged."""

from functools import partial

import pytest

from examples.host.serve import HostHandler, Settings
from tagsite.research.models import Event
from tests.browser.site_pages import serve_http


@pytest.fixture
def host(live_server):
    """The settings of the example site, which apply from the next page load, plus `url`."""
    settings = Settings(live_server.url, public_key="")
    with serve_http(partial(HostHandler, settings)) as url:
        settings.url = url
        yield settings


def get_logged_actions():
    events = Event.objects.exclude(kind="seen").order_by("sequence")
    return list(events.values_list("kind", "key"))
