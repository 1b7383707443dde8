"""Once a rebuild ends, no stored snapshot holds a post that stopped being public before it."""

from pathlib import Path

import pytest
from django.core.files.storage import default_storage

from tagsite.catalog import services, stored_files
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Resource
from tagsite.suggestions import queries, snapshot_store, tasks, training
from tagsite.suggestions.models import Snapshot
from tagsite.web import services as web_services

TAG = "confidential"


@pytest.fixture(autouse=True)
def storage_directory(settings, tmp_path):
    backend = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": backend}
    settings.SNAPSHOT_COPIES = tmp_path / "copies"


@pytest.fixture
def resource(weather, owner):
    return owner.save(["rain", TAG])


@pytest.fixture
def run_check(collection, monkeypatch):
    monkeypatch.setattr(tasks.holdout_evaluation, "claim_snapshot", lambda recommender: None)
    return lambda: tasks.rebuild_collection(collection.pk)


def find_files_with_tag(directory):
    return [path for path in Path(directory).rglob("*.model") if TAG.encode() in path.read_bytes()]


@pytest.mark.parametrize("action", ["delete", "private", "take down", "account", "import"])
def test_no_snapshot_holds_an_unpublished_post(
    action, weather, given, owner, collection, rebuild, run_check, tmp_path
):
    if action == "import":
        given(["rain", TAG])
    else:
        resource = owner.save(["rain", TAG])
    out_of_service = collection.recommenders.create(method="rank-p")
    training.rebuild_recommender(out_of_service)
    for _ in range(training.SNAPSHOTS_KEPT):
        rebuild()
    assert len(find_files_with_tag(tmp_path)) == training.SNAPSHOTS_KEPT + 1

    {
        "delete": lambda: owner.delete(f"/api/v1/resources/{resource['id']}/"),
        "private": lambda: owner.change(resource, private=True),
        "take down": lambda: services.take_down_resource(Resource.objects.get(pk=resource["id"])),
        "account": lambda: web_services.delete_account(owner.account),
        "import": lambda: importer.remove_source(collection.sources.latest("pk")),
    }[action]()
    run_check()
    assert find_files_with_tag(tmp_path) == []
    assert Snapshot.objects.ready().get().posts == weather.posts


def test_a_failed_rebuild_deletes_them_too(resource, owner, rebuild, tmp_path):
    rebuild()
    owner.change(resource, private=True)
    assert rebuild(unknown_option=1).state == Snapshot.State.FAILED
    assert find_files_with_tag(tmp_path) == []


def test_a_file_that_a_killed_rebuild_left_is_deleted(
    resource, owner, rebuild, run_check, tmp_path, monkeypatch
):
    def kill_worker(*_):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Snapshot, "finish", kill_worker)
        with pytest.raises(SystemExit):
            rebuild()
    assert len(find_files_with_tag(tmp_path)) == 1
    owner.change(resource, private=True)
    run_check()
    assert find_files_with_tag(tmp_path) == []


def test_a_snapshot_that_is_outdated_during_its_build_serves_until_the_next(
    resource, owner, visitor, rebuild, run_check, tmp_path, monkeypatch
):
    store = snapshot_store.save_model

    def unpublish_and_store(*arguments):
        owner.change(resource, private=True)
        store(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(snapshot_store, "save_model", unpublish_and_store)
        assert rebuild().pk == visitor.request_suggestions("rain")["model"]
    run_check()
    assert find_files_with_tag(tmp_path) == []


def test_a_request_whose_snapshot_is_deleted_uses_the_new_one(
    resource, owner, visitor, rebuild, monkeypatch
):
    load_context = queries.load_context

    def load_and_rebuild(*arguments, **options):
        monkeypatch.setattr(queries, "load_context", load_context)
        loaded = load_context(*arguments, **options)
        rebuild()
        return loaded

    owner.change(resource, private=True)
    monkeypatch.setattr(queries, "load_context", load_and_rebuild)
    assert visitor.request_suggestions("rain")["model"] == Snapshot.objects.ready().get().pk


def test_every_host_deletes_its_copies(resource, owner, collection, rebuild, settings, tmp_path):
    settings.STORAGE_URL = "s3://unused"  # Turns copies on. The storage is still the directory.
    out_of_service = training.rebuild_recommender(collection.recommenders.create(method="rank-p"))
    rebuild()
    for host in ("web", "worker"):
        settings.SNAPSHOT_COPIES = tmp_path / host
        assert snapshot_store.load_model(out_of_service)
    owner.change(resource, private=True)
    current = rebuild()
    assert find_files_with_tag(tmp_path / "worker") == []

    # The web host has the new snapshot already, so it has nothing to download.
    copy = tmp_path / "web" / current.file.name
    copy.parent.mkdir()
    copy.write_bytes(Path(default_storage.path(current.file.name)).read_bytes())
    settings.SNAPSHOT_COPIES = tmp_path / "web"
    assert owner.request_suggestions("rain")["model"] == current.pk
    assert find_files_with_tag(tmp_path) == []
    assert list(stored_files.list_files("snapshots")) == [current.file.name]
