import json

import pytest

from tests.release.generate_migrations import compute_digest, compute_migration_digests
from tests.release.releases import RELEASES, get_fixture_path


@pytest.mark.parametrize("release", RELEASES)
def test_released_migrations_are_unchanged(release):
    """A database that has applied a migration never runs it again. Add a new migration instead."""
    expected = json.loads(get_fixture_path(release, "migrations.json").read_text())
    actual = compute_migration_digests()
    assert {name: actual.get(name) for name in expected} == expected


def test_the_digest_ignores_a_moved_module_but_not_a_changed_field():
    source = "import tagsite.old\nfield = CharField(max_length=30, default=tagsite.old.seed)"
    assert compute_digest(source.replace("old", "new.module")) == compute_digest(source)
    assert compute_digest(source.replace("30", "31")) != compute_digest(source)
