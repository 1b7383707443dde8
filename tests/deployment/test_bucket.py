"""The S3 storage, and this machine's copies of the snapshots in it."""

import io
import os
import threading

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import RequestFactory
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tagsite.core.s3 import Bucket
from tagsite.suggestions import snapshot_cache, snapshot_store, training
from tagsite.suggestions.models import Snapshot
from tagsite.web.files import file_response
from tests.support import servers

DATA = bytes(range(251)) * 4


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    server = servers.start_s3(tmp_path_factory.mktemp("store"))
    server.wait()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def _in_bucket(store, settings, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in servers.get_s3_variables(store).items():
        monkeypatch.setenv(name, value)
    bucket = {"BACKEND": "tagsite.core.s3.Bucket", "OPTIONS": {"bucket_name": "tags"}}
    settings.STORAGES = settings.STORAGES | {"default": bucket}
    settings.STORAGE_URL, settings.SNAPSHOT_COPIES = "s3://tags", tmp_path


def state(snapshot):
    return Snapshot.objects.get(pk=snapshot.pk).state


def test_a_range_request_fetches_only_its_range():
    default_storage.save("large", ContentFile(DATA * 4000))
    fetched = []
    events = default_storage.connection.meta.client.meta.events
    events.register(
        "after-call.s3.GetObject", lambda parsed, **_: fetched.append(parsed["ContentLength"])
    )
    request = RequestFactory().get("/", headers={"Range": "bytes=2008-3011"})
    options = {"name": "a.wav", "media_type": "audio/wav", "inline": True}
    file = default_storage.open("large")
    assert file_response(request, file=file, size=file.size, **options).getvalue() == DATA
    assert fetched == [len(DATA)]


@hypothesis_settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.none() | st.integers(0, 1100), st.integers(0, 300)), max_size=6))
def test_an_object_reads_as_a_file_does(steps):
    default_storage.save("small", ContentFile(DATA))
    plain = io.BytesIO(DATA)
    with default_storage.open("small") as file:
        for position, length in steps:
            if position is not None:
                assert file.seek(position) == plain.seek(position)
            # A raw file may return less than was asked for.
            data = file.read(length)
            assert data == plain.read(len(data))
            assert len(data) <= length
            assert data or not length or plain.tell() >= len(DATA)
        assert file.read() == plain.read()


def test_a_missing_bucket_is_not_a_missing_file():
    with pytest.raises(FileNotFoundError):
        default_storage.open("absent")
    with pytest.raises(ConnectionError):
        Bucket(bucket_name="absent").open("absent")


def test_only_copies_that_can_serve_are_kept(weather, rebuild, tmp_path):
    built = [weather]
    for _ in range(training.SNAPSHOTS_KEPT):
        assert snapshot_store.load_model(built[-1])
        built.append(rebuild())
    assert snapshot_store.load_model(built[-1])
    assert set(tmp_path.rglob("*.model")) == set(map(snapshot_cache.get_path, built[1:]))


@pytest.mark.parametrize("spoil", [lambda data: data[:-1], lambda data: data[::-1]])
def test_a_damaged_copy_is_made_again(weather, spoil):
    snapshot_cache.download_snapshot(weather)
    path = snapshot_cache.get_path(weather)
    path.write_bytes(spoil(path.read_bytes()))
    assert snapshot_store.load_model(weather).suggest(["rain"], limit=1)
    assert state(weather) == "ready"


@pytest.mark.parametrize("is_overwritten", [False, True])
def test_a_damaged_original_is_marked(weather, is_overwritten):
    default_storage.delete(weather.file.name)
    if is_overwritten:
        default_storage.save(weather.file.name, ContentFile(bytes(weather.size)))
    assert snapshot_store.load_model(weather) is None
    assert state(weather) == "damaged"
    assert not snapshot_cache.get_path(weather).exists()


def test_an_outage_damages_nothing(weather, store):
    with servers.simulate_outage(store), pytest.raises(ConnectionError):
        snapshot_store.load_model(weather)
    assert state(weather) == "ready"


def test_the_earlier_snapshot_serves_during_a_download(weather, rebuild, monkeypatch):
    assert snapshot_store.load_model(weather)
    newest = rebuild()
    may_finish = threading.Event()
    download = snapshot_cache.download_snapshot
    monkeypatch.setattr(
        snapshot_cache, "download_snapshot", lambda *args: may_finish.wait() and download(*args)
    )
    assert list(snapshot_store.filter_cached_snapshots([newest, weather])) == [weather]
    may_finish.set()
    assert servers.wait_until(
        lambda: next(snapshot_store.filter_cached_snapshots([newest, weather])) == newest
    )
