import pytest

import recommender
from recommender.evaluation import UnsuitableDataError, evaluate

OPTIONS = {"folds": 2, "workers": 1, "paper": True}


@pytest.fixture(scope="module")
def report(posts):
    return evaluate(posts, experiments="all", methods="rank-p,rank-st", **OPTIONS)


def get_experiment(report, name):
    return next(item for item in report.experiments if item.name == name)


def get_rank_p_scores(report, name):
    rows = get_experiment(report, name).rows
    return {row.condition: row.scores for row in rows if row.scores.method == "rank-p"}


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("short-inputs", "3 or more tags entered"),
        ("similarities", "cosine"),
        ("random-steps", "intact"),
        ("vary-n", "100"),
    ],
)
def test_each_experiment_s_control_is_the_main_run(report, name, control):
    by_condition = get_rank_p_scores(report, name)
    assert by_condition.pop(control).f == report.hide_tags["rank-p"].f
    assert any(item.f != report.hide_tags["rank-p"].f for item in by_condition.values())


def test_short_inputs_admit_posts_of_two_tags(report, posts):
    cases = get_experiment(report, "short-inputs").cases["1 or more tags entered"]
    assert cases == sum(2 <= len(post.tags) <= 16 for post in posts.drop_rare_tags(10))


def test_each_random_step_degrades_only_its_own_part(report):
    steps = get_rank_p_scores(report, "random-steps")
    assert steps["random aggregation"].size == steps["intact"].size
    assert steps["random aggregation"].f.mean < steps["intact"].f.mean
    assert steps["random candidates"].f.mean < steps["intact"].f.mean
    assert steps["random selection"].size.mean == pytest.approx(
        report.hide_tags.hidden_mean, abs=0.5
    )


def test_figures_7_to_9_add_up_to_the_tables(report):
    def compute_mean(weighted):
        return sum(value * count for value, count in weighted) / sum(n for _, n in weighted)

    def compute_grid_mean(name):
        return compute_mean(
            [(cell.mean, cell.cases) for cell in get_experiment(report, name).cells]
        )

    main = report.hide_tags
    errors = get_experiment(report, "figure-7").cases["rank-p"]
    assert compute_mean(errors.items()) == pytest.approx(
        main["rank-p"].size.mean - main.hidden_mean
    )
    assert compute_grid_mean("figure-8") == pytest.approx(main["rank-st"].size.mean)
    short = get_rank_p_scores(report, "short-inputs")["1 or more tags entered"]
    assert compute_grid_mean("figure-9") == pytest.approx(short.f.mean)


def test_an_experiment_asked_for_alone_runs_alone(posts):
    report = evaluate(posts, experiments="figure-10", max_cases=20, **OPTIONS)
    assert (report.hide_tags, report.last_post) == (None, None)
    assert [item.name for item in report.experiments] == ["vary-n"]


def test_a_query_s_thresholds_are_those_of_the_methods(posts):
    input_tags = posts[0].tags[:2]
    for query in evaluate(posts, query=[tag.upper() for tag in input_tags]).query:
        for cut in query.cuts:
            chosen = recommender.fit(cut.method, posts).suggest(input_tags)
            assert [item.tag for item in chosen] == query.tags[: cut.chosen]
            assert query.scores[cut.chosen] < cut.threshold <= chosen[-1].score * (1 + 1e-9)


def test_a_query_without_candidates_is_explained(posts):
    with pytest.raises(UnsuitableDataError, match="no candidates"):
        evaluate(posts, query="unheard-of")
