"""`tagsite tag`, on synthetic images and the real image encoder."""

import os
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from recommender.errors import EncoderError
from recommender.media.extraction import read_metadata
from recommender.media.sidecars import update_sidecar
from recommender.tagging import cli


def draw_rainbow(path, background):
    image = Image.new("RGB", (448, 448), background)
    for index, colour in enumerate(("red", "orange", "yellow", "green", "blue", "purple")):
        inset = 20 + 18 * index
        box = inset, 100 + inset, 448 - inset, 548 - inset
        ImageDraw.Draw(image).arc(box, 180, 360, colour, width=19)
    image.save(path)
    return path


def test_suggests_subjects_without_keywords_or_a_home_and_writes_nothing(tmp_path):
    path = draw_rainbow(tmp_path / "IMG_0001.jpg", "skyblue")
    environment = os.environ | {"TAGSITE_HOME": str(tmp_path / "home")}
    command = [sys.executable, "manage.py", "tag", tmp_path]
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.startswith(f"{path}\trainbow")
    assert list(tmp_path.iterdir()) == [path]


def test_writes_the_owners_keywords_to_sidecars_only(tmp_path, capsys):
    tagged = draw_rainbow(tmp_path / "IMG_0001.jpg", "skyblue")
    untagged = draw_rainbow(tmp_path / "IMG_0002.jpg", "lightblue")
    truncated = tmp_path / "IMG_0003.jpg"
    truncated.write_bytes(tagged.read_bytes()[:300])
    update_sidecar(tagged, keywords=["Arco Iris"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert cli.main([str(tmp_path), "--write"]) == 0
    assert "Arco Iris" in read_metadata(untagged).keywords
    assert read_metadata(truncated).keywords == []
    assert {path: path.read_bytes() for path in before} == before
    assert "IMG_0003.jpg" in capsys.readouterr().err


def test_a_sidecar_that_is_not_xmp_is_reported_and_kept(tmp_path, capsys):
    draw_rainbow(tmp_path / "IMG_0001.jpg", "skyblue")
    (tmp_path / "IMG_0001.xmp").write_text("notes")
    assert cli.main([str(tmp_path), "--write"]) == 1
    assert "IMG_0001.xmp" in capsys.readouterr().err
    assert (tmp_path / "IMG_0001.xmp").read_text() == "notes"


@pytest.mark.parametrize(("name", "message"), [("", "has no image"), ("missing", "cannot be read")])
def test_an_unusable_directory_is_an_error(tmp_path, capsys, name, message):
    assert cli.main([str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err


def test_an_unavailable_encoder_is_an_error(tmp_path, capsys, monkeypatch):
    def fail_to_embed(samples):
        raise EncoderError("The hub is unreachable.")

    monkeypatch.setenv("TAGSITE_ENCODER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("recommender.encoders.embed_samples", fail_to_embed)
    draw_rainbow(tmp_path / "Holiday.jpg", "skyblue")
    assert cli.main([str(tmp_path), "--write"]) == 1
    assert "unreachable" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.xmp"))
