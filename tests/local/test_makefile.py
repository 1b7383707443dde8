"""The Makefile, with a stand-in for Python that records its arguments."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.programs import ROOT


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "requirements.txt").touch()

    def run(*arguments):
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(
            ["make", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@pytest.fixture
def venv(make, tmp_path):
    programs = tmp_path / ".venv" / "bin"
    programs.mkdir(parents=True)
    (programs / "pip").touch()
    (programs / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (programs / "python").chmod(0o755)


@pytest.mark.usefixtures("venv")
@pytest.mark.parametrize("name", ["my tags.csv", 'it\'s "so" #1; `x` $HOME $(error no).csv', "-a"])
def test_a_file_name_stays_text(make, name):
    assert make("run", f"DATA={name}", "PORT=9").stdout.endswith(f"--port=9\n--data={name}\n")


@pytest.mark.usefixtures("venv")
def test_it_installs_again_only_when_the_requirements_change(make, tmp_path):
    assert "requirements.txt" in make("run").stdout
    assert make("run").stdout == "manage.py\nup\n--stop-with-parent\n--port=8000\n"
    (tmp_path / "constraints.txt").touch()
    os.utime(tmp_path / ".venv" / "requirements.installed", (0, 0))
    assert "-c\nconstraints.txt" in make("run").stdout


@pytest.mark.parametrize("python", ["no-such-python", sys.executable], ids=["missing", "other"])
def test_the_wrong_python_is_named_as_the_cause(make, tmp_path, python):
    (tmp_path / ".python-version").write_text("3.1\n")
    assert make("run", f"PYTHON={python}").stderr.startswith("Tagsite needs Python 3.1. ")
    assert not (tmp_path / ".venv").exists()
