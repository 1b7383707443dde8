import numpy as np
import pytest

import recommender
from recommender import ModelFileError, Post, serialization

POSTS = [Post("u1", f"r{n}", n, None, ["rain", "雨", f"t{n % 2}"]) for n in range(4)]


@pytest.fixture
def path(tmp_path):
    recommender.fit("mp-ur", POSTS, k=2).save(tmp_path / "model")
    return tmp_path / "model"


def test_arrays_are_mapped_read_only_and_aligned(path):
    tag_ids = recommender.load(path).record.tag_ids
    assert not tag_ids.flags.writeable
    assert tag_ids.ctypes.data % serialization.ALIGNMENT == 0
    assert np.array_equal(tag_ids, recommender.fit("mp-ur", POSTS).record.tag_ids)


def test_a_loaded_model_saves_to_the_same_bytes(path):
    recommender.load(path).save(path.with_name("copy"))
    assert path.with_name("copy").read_bytes() == path.read_bytes()


def test_a_loaded_model_outlives_the_replacement_of_its_file(path):
    old = recommender.load(path)
    recommender.fit("mp-ur", []).save(path)
    assert {suggestion.tag for suggestion in old.suggest(user="u1")} == {"rain", "雨"}
    assert recommender.load(path).suggest(user="u1") == []


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(serialization.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        recommender.fit("mp-ur", []).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_changed_byte_anywhere_is_noticed(path):
    whole = path.read_bytes()
    for at in [
        *range(serialization.PREFIX.size),
        *range(serialization.PREFIX.size, len(whole), 37),
    ]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ModelFileError):
            recommender.load(path)


@pytest.mark.parametrize(
    ("length", "cause"), [(0, "not a saved"), (9, "not a saved"), (-1, "damaged")]
)
def test_a_file_cut_short_is_refused(path, length, cause):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ModelFileError, match=cause):
        recommender.load(path)


def save_with_version(path, version, monkeypatch):
    model = recommender.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(serialization, "FORMAT_VERSION", version)
        model.save(path)


def test_a_later_format_version_is_refused_by_number(path, monkeypatch):
    save_with_version(path, 99, monkeypatch)
    with pytest.raises(ModelFileError, match="has format 99; this version reads 1 to"):
        recommender.load(path)


def test_a_file_in_an_earlier_format_is_outdated_and_loads(path, monkeypatch):
    expected = recommender.load(path).suggest(user="u1")
    assert not serialization.is_outdated(path)
    save_with_version(path, 1, monkeypatch)
    assert serialization.is_outdated(path)
    assert recommender.load(path).suggest(user="u1") == expected


def test_a_method_that_no_longer_exists_is_refused_by_name(path, monkeypatch):
    monkeypatch.delitem(recommender.METHODS, "mp-ur")
    with pytest.raises(ModelFileError, match="no method 'mp-ur'"):
        recommender.load(path)
