"""Each test process gets its own home and, once a test needs it, its own PostgreSQL."""

import os
from contextlib import ExitStack

import django
import hypothesis
import pytest
from django.conf import settings

from tagsite.local.postgres import cluster
from tests.support.homes import use_temporary_home

if settings.configured:
    raise pytest.UsageError("Unset DJANGO_SETTINGS_MODULE: tests must not use your own home.")

cleanup = ExitStack()
home = cleanup.enter_context(use_temporary_home())
django.setup()
# With this inherited, an xdist worker would load the settings before it had a home of its own.
del os.environ["DJANGO_SETTINGS_MODULE"]

pytest_plugins = ["tests.support.fixtures"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None)
hypothesis.settings.load_profile("seeded")


def pytest_unconfigure():
    cleanup.close()


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django asks for this just before it creates the test database."""
    with cluster.Cluster(home, cluster.NON_DURABLE_SETTINGS).keep_running():
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test proves nothing, so it counts as failed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report


pytest_make_collect_report = pytest_runtest_makereport
