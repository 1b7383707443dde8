from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from tagsite.suggestions import training
from tagsite.suggestions.models import Recommender, Snapshot
from tests.support.programs import ROOT


@pytest.fixture
def run_check(collection):
    """Run the periodic check, and return the new snapshot, if any."""
    return lambda: training.rebuild_recommender(training.get_live_recommender(collection))


def test_only_a_change_to_public_data_leads_to_a_rebuild(weather, owner, run_check):
    resource = owner.save(["rain", "hail"], private=True)
    assert run_check() is None
    for change in [{"private": False}, {"tags": ["rain", "sleet"]}, {"title": "Sleet"}]:
        owner.change(resource, **change)
        assert run_check().posts == weather.posts + 1
        assert run_check() is None
    owner.delete(f"/api/v1/resources/{resource['id']}/")
    assert run_check().posts == weather.posts


def test_a_schedule_delays_additions_but_not_withdrawals(weather, owner, run_check):
    Recommender.objects.update(rebuild_minutes=60)
    resource = owner.save(["rain", "hail"])
    assert run_check() is None
    owner.change(resource, private=True)
    assert run_check() is not None


def test_a_failed_rebuild_leaves_the_previous_snapshot_serving(
    weather, visitor, command, monkeypatch
):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("recommender.serialization.write_model", raise_disk_full)
    with pytest.raises(CommandError, match="No space left"):
        command("rebuild")
    assert visitor.request_suggestions("rain")["model"] == weather.pk
    assert "No space left" in Snapshot.objects.get(state="failed").error


def test_two_rebuilds_never_overlap(weather, owner, run_check):
    owner.save(["rain", "hail"])
    other_worker = connection.copy()
    with other_worker.cursor() as cursor:
        lock = "SELECT pg_advisory_lock(hashtextextended('tagsite rebuild', %s))"
        cursor.execute(lock, [weather.recommender_id])
        assert run_check() is None
        cursor.execute("SELECT pg_advisory_unlock_all()")
    other_worker.close()
    assert run_check() is not None


def test_old_files_are_deleted_and_their_rows_kept(weather, rebuild):
    paths = [Path(snapshot.file.path) for snapshot in (weather, *(rebuild() for _ in range(4)))]
    assert [path for path in paths if path.exists()] == paths[-training.SNAPSHOTS_KEPT :]
    assert Snapshot.objects.count() == 5


@pytest.mark.parametrize("damage", ["truncated", "flipped", "missing"])
def test_a_damaged_snapshot_falls_back_and_is_rebuilt(weather, rebuild, owner, run_check, damage):
    owner.save(["rain", "hail"])
    path = Path(rebuild().file.path)
    content = path.read_bytes()
    assert (
        owner.request_suggestions("rain")["model"] != weather.pk
    )  # So it is damaged while mapped.
    if damage == "truncated":
        path.write_bytes(content[:100])
    elif damage == "flipped":
        path.write_bytes(content[:-70] + bytes([content[-70] ^ 1]) + content[-69:])
    else:
        path.unlink()

    assert owner.request_suggestions("rain")["model"] == weather.pk
    assert owner.save([], private=True)["draft"] is False
    assert run_check().pk == owner.request_suggestions("rain")["model"] != weather.pk


def test_health_distinguishes_no_model_stale_and_unchanged(
    given, rebuild, visitor, run_check, settings
):
    assert visitor.get("/health/").status_code == 503
    given(["rain", "wind"])
    rebuild()
    long_ago = timezone.now() - timedelta(days=1)
    Snapshot.objects.update(started_at=long_ago)
    Recommender.objects.update(checked_at=long_ago)
    response = visitor.get("/health/")
    assert (response.status_code, response.json()["status"]) == (200, "stale")
    assert run_check() is None
    assert visitor.get("/health/").json()["status"] == "ok"


def test_an_outdated_blend_file_is_rebuilt_and_never_refitted_by_a_request(
    weather, rebuild, visitor, run_check, monkeypatch
):
    outdated = rebuild()
    content = (ROOT / "tests/release/7f56483/blend.model").read_bytes()
    Path(outdated.file.path).write_bytes(content)
    Snapshot.objects.filter(pk=outdated.pk).update(method="blend", size=len(content))
    refits = []
    monkeypatch.setattr("recommender.serialization.resolve_name", refits.append)
    assert visitor.request_suggestions("rain")["model"] == weather.pk
    outdated.refresh_from_db()
    assert (outdated.state, refits) == (Snapshot.State.RETIRED, [])
    weather.delete()
    assert run_check().pk == visitor.request_suggestions("rain")["model"]
