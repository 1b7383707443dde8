import pytest

from recommender.evaluation import cli, evaluate


def run_hide_tags(posts, methods="rank-p", **options):
    return evaluate(
        posts, protocol="hide-tags", methods=methods, workers=1, max_cases=40, **options
    )


@pytest.mark.parametrize(
    ("changes", "options", "expected_split"),
    [
        ({}, {}, "user"),
        ({"time": None}, {}, "user"),
        ({"user": None}, {}, "time"),
        ({"user": "the only user"}, {}, "time"),
        ({"user": None, "time": None}, {}, "random"),
        ({"user": None, "time": None}, {"order": "file"}, "time"),
        ({}, {"given": "user"}, "time"),
    ],
)
def test_the_default_split_is_by_user_else_time_else_resource(
    posts, changes, options, expected_split
):
    report = run_hide_tags([post._replace(**changes) for post in posts], folds=2, **options)
    assert report.settings.split == report.hide_tags.split == expected_split
    assert report.hide_tags.split_reason


def test_three_users_get_three_folds_and_tuning(posts):
    posts = [post._replace(user=f"u{index % 3}") for index, post in enumerate(posts)]
    report = run_hide_tags(posts)
    assert (report.settings.split, report.settings.folds) == ("user", 3)
    assert all(report.hide_tags["rank-p"].choice.cases)


def test_by_default_no_test_post_repeats_or_chooses_an_option(posts):
    copies = [post._replace(resource=f"copy of {post.resource}") for post in posts]
    default, paper = (
        run_hide_tags([*posts, *copies], "rank-p,gw,repeated", folds=3, paper=paper).hide_tags
        for paper in (False, True)
    )
    assert default.repeated_cases == 0
    assert {result.choice.chosen_on for result in default.results} == {"training data"}
    assert (paper.split, paper.split_reason) == ("random", None)
    assert paper.repeated_cases > paper.cases / 2
    assert paper["gw"].choice.chosen_on == "test folds"
    assert (paper["rank-p"].choice, paper["rank-p"].options["alpha"]) == (None, 0.15)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "is in training. It was chosen because the posts have several users."),
        (["--paper"], "best F on the test folds themselves"),
        (["--paper", "--tune"], "on a held-out part of its own training data"),
    ],
)
def test_the_report_names_the_split_and_the_tuning(posts, write_posts, capsys, arguments, expected):
    options = ["--methods", "gw", "--folds", "2", "--workers", "1", "--max-cases", "20"]
    assert cli.main([str(write_posts(posts)), *options, *arguments]) == 0
    assert expected in " ".join(capsys.readouterr().out.split())
