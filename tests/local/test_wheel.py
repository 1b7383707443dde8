"""The package as pip installs it outside the checkout, beside only what it says it requires."""

import ast
import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.local.uploader import Uploader
from tests.support.programs import ROOT

PLACES = {"recommender": "", "tagsite": "", "static": "tagsite/", "templates": "tagsite/"}
NEED_OPTIONAL_PACKAGES = {
    "recommender.testing",
    "recommender.testing.contract",
    "tagsite.core.s3",
    "tagsite.deployment.metrics",
}
IMPORT = """
import django, importlib.util, sys

assert not importlib.util.find_spec("pytest"), "The environment is not clean."
django.setup()
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def install(source, target):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", *offline]
    subprocess.run([*pip, f"--target={target}", source], cwd=target.parent, check=True)
    return target


def list_files(directory):
    """Each file's content by name, but for caches and pip's notes on where it all came from."""
    return {
        str(path.relative_to(directory)): path.read_bytes()
        for path in directory.rglob("[!.]*")
        if path.is_file() and not {"__pycache__", "RECORD", "direct_url.json"} & {*path.parts}
    }


def expand_requirements(distribution, extras=()):
    """It and all that pip would install with it, as this environment has them."""
    yield distribution
    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": it}) for it in ("", *extras)):
            yield from expand_requirements(metadata.distribution(needed.name), needed.extras)


def list_module_imports(directory):
    """Those inside functions too, which importing the module would not reach."""
    for path in directory.rglob("*.py"):
        module = ".".join(path.relative_to(directory).with_suffix("").parts).removesuffix(
            ".__init__"
        )
        if module not in NEED_OPTIONAL_PACKAGES:
            yield module
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield node.module


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={directory}",
    ]
    subprocess.run(build, cwd=ROOT, check=True)
    return install(next(directory.glob("*.whl")), directory / "site-packages")


@pytest.fixture
def clean_environment(from_wheel, tmp_path):
    """A new one. Links stand in for downloads, as the tests have no network."""
    prefix = tmp_path / "venv"
    venv.create(prefix, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    [wheel] = metadata.distributions(path=[str(from_wheel)])
    for distribution in {each.name: each for each in expand_requirements(wheel)}.values():
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(distribution.locate_file(name))
    return prefix


@pytest.fixture
def installed_home(from_wheel, clean_environment, new_home):
    new_home.command = [clean_environment / "bin" / "python", from_wheel / "bin" / "tagsite"]
    # Without bytecode, each of the site's processes would compile the whole package again.
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        new_home.environment.pop(name, None)
    return new_home


@pytest.fixture
def git_url(tmp_path, monkeypatch):
    """A new repository of the files as they are now, whatever the state of the checkout's own."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    repository = tmp_path / "repository"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    author = ["-c", "user.name=owner", "-c", "user.email=owner@example.org"]
    for step in (["init"], ["add", ":(glob)*", *PLACES], [*author, "commit", "--message=All"]):
        subprocess.run([*git, *step], cwd=ROOT, check=True)
    return f"git+{repository.as_uri()}"


def test_the_wheel_holds_every_file(from_wheel):
    expected = {
        f"{place}{directory}/{name}"
        for directory, place in PLACES.items()
        for name in list_files(ROOT / directory)
    }
    assert expected - list_files(from_wheel).keys() == set()


def test_a_git_url_installs_the_same_as_the_wheel(git_url, from_wheel, tmp_path):
    from_git, expected = (
        list_files(install(git_url, tmp_path / "site-packages")),
        list_files(from_wheel),
    )
    assert "bin/tagsite" in from_git
    assert [name for name in from_git | expected if from_git.get(name) != expected.get(name)] == []


def test_the_wheel_requires_all_that_it_imports(from_wheel, installed_home):
    modules = set(list_module_imports(from_wheel)) - NEED_OPTIONAL_PACKAGES
    assert {"recommender.methods.blend.gbdt", "xgboost"} < modules
    answer = subprocess.run(
        [installed_home.command[0], "-c", IMPORT, *sorted(modules)],
        cwd=installed_home.path.parent,
        env=installed_home.environment | {"DJANGO_SETTINGS_MODULE": "tagsite.settings"},
        capture_output=True,
        text=True,
    )
    assert answer.returncode == 0, answer.stderr


def test_the_wheel_runs_the_main_job(clean_environment, installed_home):
    with installed_home.keep_database_running():
        installed_home.use_rank_p()
        owner = Uploader(installed_home)
        site = installed_home.start_site()
    assert Path(site.find_child("gunicorn").cwd()).is_relative_to(clean_environment)

    status, page = owner.send("/upload/")
    assets = re.findall(r'"(/static/[^"#]+)', page.decode())
    assert status == 200
    assert assets
    for path in [
        *assets,
        "/static/widget/widget.js",
        "/api/v1/embed.js",
        "/static/admin/css/base.css",
    ]:
        assert site.request(path)[0] == 200, path
    status, page = site.request(f"/resources/{owner.save('rain', 'gutter')}/")
    assert (status, b"gutter" in page) == (200, True)
    owner.assert_nothing_is_lost()
