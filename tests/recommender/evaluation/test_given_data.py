"""--test, --predictions, and --given description,file."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pytest

import recommender
from recommender import Model, Post, Suggestion
from recommender.evaluation import UnsuitableDataError, cli, evaluate


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_predictions_are_those_of_a_model_fitted_on_the_training_file(
    posts, write_posts, tmp_path, capsys
):
    train, test = list(posts)[:280], list(posts)[280:]
    test_file, output = write_posts(test, "test.jsonl"), tmp_path / "predictions.jsonl"
    arguments = ["--methods", "rank-st,mp-ur", "--min-uses", "1", "--workers", "1", "--json"]
    files = [str(write_posts(train)), "--test", str(test_file), "--predictions", str(output)]
    assert cli.main([*files, *arguments]) == 0
    report, rows = json.loads(capsys.readouterr().out), read_json_lines(output)
    assert report["hide_tags"]["split"] == report["last_post"]["split"] == "given"
    assert report["data"]["test_file_sha256"] == hashlib.sha256(test_file.read_bytes()).hexdigest()

    hide_tags_rows = [row for row in rows if row["protocol"] == "hide-tags"]
    model = recommender.fit("rank-st", train, min_uses=1)
    assert [set(row["entered"] + row["hidden"]) for row in hide_tags_rows] == [
        set(post.tags) for post in test if 4 <= len(post.tags) <= 16
    ]
    for row in hide_tags_rows:
        assert row["suggested"] == [item.tag for item in model.suggest(row["entered"])]

    last_post_rows = [row for row in rows if row["protocol"] == "last-post"]
    model = recommender.fit("mp-ur", train)
    for row, post in zip(last_post_rows, test, strict=True):
        expected = model.suggest(user=post.user, resource=post.resource, limit=10)
        assert (row["hidden"], row["suggested"]) == (post.tags, [item.tag for item in expected])


@pytest.mark.parametrize("paper", [False, True])
def test_the_reported_f_can_be_recomputed_from_the_predictions(posts, tmp_path, paper):
    path = tmp_path / "predictions.jsonl"
    options = {"paper": paper, "folds": 3, "workers": 1, "max_cases": 60}
    report = evaluate(posts, methods="rank-p,rank-fix,gw,random", predictions=path, **options)
    for result in report.hide_tags.results:
        rows = [row for row in read_json_lines(path) if row["method"] == result.label]
        hits = np.array([len({*row["hidden"]} & {*row["suggested"]}) for row in rows])
        sizes = np.array([len(row["hidden"] + row["suggested"]) for row in rows])
        assert [row["case"] for row in rows] == list(range(60))
        assert {row["fold"] for row in rows} == {0, 1, 2}
        assert (2 * hits / sizes).mean() == pytest.approx(result.f.mean)


def test_filters_keep_training_and_test_posts_apart(tmp_path):
    train = [Post("u", "r9", 1, None, ["sys:x"]), Post("u", "r8", 1, None, ["a", "b"])]
    train += [Post("u", "r7", 1, None, ["rare"]), Post("u", "r6", 1, None, ['"'])]
    test = [Post("u", "r2", 2, None, ["b", "a"]), Post("u", "r1", 2, None, ["a"])]
    options = {"drop_automatic": True, "min_uses": 2, "order": "resource-id", "metrics": "tagrec"}
    path = tmp_path / "predictions.jsonl"
    report = evaluate(train, test=test, methods="mp-ur", predictions=path, **options)
    assert report.last_post.training_posts == 1
    assert [row["resource"] for row in read_json_lines(path)] == ["r1", "r2"]


def test_a_test_post_is_removed_from_the_training_posts(posts):
    options = {"protocol": "last-post", "methods": "mp-r"}
    test = list(posts)[-30:]
    assert evaluate(posts, test=test, **options).last_post.training_posts == len(posts) - 30
    with pytest.raises(UnsuitableDataError, match="No training posts remain"):
        evaluate(posts, test=posts, **options)


@pytest.mark.parametrize("field", ["description", "file"])
def test_a_method_gets_the_description_or_file_only_if_it_is_given(field):
    @dataclass(frozen=True)
    class Echo(Model):
        @classmethod
        def fit(cls, posts, options):
            return cls(options)

        def rank(self, query):
            if value := getattr(query, field):
                yield Suggestion(value, 1.0, "echoed", True)

    def compute_f(posts, given):
        report = evaluate(posts, methods=Echo, hide="all", given=given, min_uses=1, folds=2)
        return report.hide_tags["Echo"].f.mean

    posts = [Post(None, f"r{n}", None, None, [f"t{n}"], **{field: f"t{n}"}) for n in range(4)]
    assert (compute_f(posts, field), compute_f(posts, "title")) == (1, 0)
    with pytest.raises(UnsuitableDataError, match=f"no post has a {field}"):
        compute_f([post._replace(**{field: None}) for post in posts], field)
