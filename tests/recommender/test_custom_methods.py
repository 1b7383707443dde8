"""The example in docs/methods.md, run as its readers would, outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import recommender
from recommender import ModelFileError, OptionError, serialization
from recommender.datasets import synthetic
from recommender.evaluation import evaluate
from tests.support.custom_method import (
    COMMAND,
    CONTRACT_TEST,
    MODULE,
    ROOT,
    SCRIPT,
    install_entry_points,
)

POSTS = synthetic.generate(posts=120, users=3, tags=20, assignments=600, min_uses=10)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "popular.py").write_text(MODULE)
    rows = [f"{post.user},{post.resource},{tag}\n" for post in POSTS for tag in post.tags]
    (tmp_path / "posts.csv").write_text("".join(["user,resource,tag\n", *rows]))
    return tmp_path


def run_python(directory, *arguments, expected_status=0):
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == expected_status, process.stdout + process.stderr
    return process.stdout + process.stderr


def test_the_example_passes_the_contract(project):
    (project / "test_popular.py").write_text(CONTRACT_TEST)
    assert re.search(r"\b\d\d passed", run_python(project, "-m", "pytest", "-q"))


def test_the_contract_fails_a_method_that_returns_excluded_tags(project):
    (project / "popular.py").write_text(MODULE.replace(" if tag not in query.excluded", ""))
    (project / "test_popular.py").write_text(CONTRACT_TEST)
    output = run_python(project, "-m", "pytest", "-q", "-k", "excluded", expected_status=1)
    assert "FAILED test_popular.py::TestPopular::test_never_returns_input_or_excl" in output


def test_the_command_and_the_script_evaluate_the_class(project):
    arguments = [*shlex.split(COMMAND)[1:], "--json", "--workers", "2"]
    report = json.loads(run_python(project, ROOT / "manage.py", *arguments))
    results = {result["label"]: result for result in report["hide_tags"]["results"]}
    assert results["popular:Popular"]["size"]["mean"] == 5
    assert results["popular:Popular:k=3"]["size"]["mean"] == 3
    assert float(run_python(project, "-c", SCRIPT)) == results["popular:Popular:k=3"]["f"]["mean"]


def test_a_class_defined_in_a_script_is_evaluated_saved_and_loaded(project):
    script = MODULE + SCRIPT.replace("from popular import Popular\n", "")
    (project / "script.py").write_text(script)
    assert 0 < float(run_python(project, "script.py")) < 1


def test_an_installed_method_has_a_name(project):
    install_entry_points(project, **{"rank-p": "popular:Popular", "broken": "missing:Method"})
    script = """
import sys, recommender
from recommender.evaluation import evaluate

posts = recommender.read("posts.csv")
assert type(recommender.fit("mp-r", posts)).__name__ == "MPr"
assert "popular" not in sys.modules
assert type(recommender.fit("rank-p", posts)).__name__ == "RankP"
model = recommender.fit("popular", posts, k=2)
model.save("model")
assert recommender.load("model").suggest() == model.suggest() != []
assert evaluate(posts, methods="popular:k=2", workers=1).hide_tags["popular:k=2"].size.mean == 2
recommender.fit("broken", posts)
"""
    output = run_python(project, "-c", script, expected_status=1)
    assert "OptionError: Cannot import the method 'broken' from missing:Method" in output


@pytest.mark.parametrize("name", ["popular:Popular", "popular.Popular", "popular"])
def test_loading_never_imports_a_module_that_the_file_names(project, monkeypatch, name):
    monkeypatch.syspath_prepend(project)
    serialization.write_model(recommender.fit("mp-r", POSTS), name, project / "model")
    with pytest.raises(ModelFileError, match=name):
        recommender.load(project / "model")
    with pytest.raises(OptionError, match="There is no method"):
        recommender.fit(name, POSTS)
    assert "popular" not in sys.modules


def make_subclass():
    class MPr(type(recommender.fit("mp-r", []))):
        pass

    return MPr


def test_a_subclass_is_not_mistaken_for_its_built_in_namesake(tmp_path):
    subclass, path = make_subclass(), tmp_path / "model"
    recommender.fit(subclass, POSTS).save(path)
    assert type(recommender.load(path, subclass)) is subclass
    with pytest.raises(ModelFileError, match="Pass its class"):
        recommender.load(path)
    recommender.fit("mp-r", POSTS).save(path)
    with pytest.raises(ModelFileError, match="holds the method 'mp-r'"):
        recommender.load(path, subclass)


def test_two_classes_cannot_share_a_label():
    with pytest.raises(OptionError, match="Two methods are named MPr"):
        evaluate(POSTS, methods=[make_subclass(), make_subclass()])
