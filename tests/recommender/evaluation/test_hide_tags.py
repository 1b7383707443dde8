import numpy as np
import pytest
from msgspec.structs import asdict

import recommender
from recommender import Post
from recommender.evaluation import Settings, evaluate
from recommender.evaluation.cross_validation import ParameterSweep, SweepResult
from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.fold_evaluator import FoldEvaluator
from recommender.evaluation.method_specs import COOCCURRENCE, parse_methods
from recommender.evaluation.metrics import HitCounts
from recommender.evaluation.plan import CrossValidationPlan
from recommender.evaluation.protocols.hide_tags import check_claims


def run_hide_tags(posts, methods, **options):
    options = {"protocol": "hide-tags", "paper": True, "folds": 3, "workers": 1, **options}
    return evaluate(posts, methods=methods, **options).hide_tags


def make_cliques(get_user):
    """Twelve topics of four tags, each on five resources. One tag is hidden, and it is certain."""
    return [
        Post(get_user(topic), f"r{topic}-{copy}", None, None, [f"{tag}{topic}" for tag in "abcd"])
        for topic in range(12)
        for copy in range(5)
    ]


def test_shared_work_gives_what_suggest_gives(posts):
    settings = Settings(tune=True, split="random", given=("user",), max_cases=80, folds=2)
    data = CrossValidationPlan.create(
        FilteredPosts.from_posts(posts, settings), settings
    ).build_test_data(0)
    others = ["rank-p:n=5", "sim-st:similarity=jaccard", "random:n=7:like=sim-lr", "gw:k=3"]
    specs = parse_methods([*COOCCURRENCE, *others, "mp-ur", "rank-lr:min_uses=15"])
    trials = [trial for item in specs for trial in ParameterSweep.from_spec(item, settings).trials]
    results = FoldEvaluator(data).run_trials(trials)
    for trial in trials:
        model = recommender.fit(trial.method, data.train, **asdict(trial.options))
        lists = [{s.tag for s in model.suggest(c.input_tags, **c.context)} for c in data.cases]
        hits = [
            len(tags & case.relevant_tags) for tags, case in zip(lists, data.cases, strict=True)
        ]
        counts, rankings = results[trial]
        assert [set(tags[:n]) for tags, n in zip(rankings, counts.sizes, strict=True)] == lists
        assert counts.sizes.tolist() == [len(tags) for tags in lists], trial
        assert counts.hits.tolist() == hits, trial


def test_a_certain_tag_is_always_found():
    result = run_hide_tags(make_cliques(lambda topic: None), "rank-p,gw", folds=20, min_uses=1)
    assert (result.cases, result.entered_mean, result.hidden_mean) == (60, 3, 1)
    assert (result.interval_unit, result.repeated_cases) == ("post", 0)
    assert [(item.f.mean, item.size.mean) for item in result.results] == [(1, 1), (1, 1)]


def test_a_test_post_does_not_leak_into_training():
    posts = [
        Post(None, str(index), None, None, [f"{t}{index}" for t in "abcde"]) for index in range(30)
    ]
    assert {item.f.mean for item in run_hide_tags(posts, "cooccurrence", min_uses=1).results} == {0}


def test_repeated_posts_inflate_a_random_split_but_not_one_by_user():
    posts = make_cliques(lambda topic: f"u{topic}")
    at_random = run_hide_tags(posts, "rank-p", folds=20, min_uses=1)
    by_user = run_hide_tags(posts, "rank-p", split="user", min_uses=1)
    assert (at_random.repeated_cases, at_random["rank-p"].f.mean) == (60, 1)
    assert at_random["rank-p"].f_without_repeats is None
    assert (by_user.repeated_cases, by_user["rank-p"].f.mean) == (0, 0)


def test_the_best_k_is_that_with_the_highest_f_and_says_what_chose_it(posts):
    result = run_hide_tags(posts, ["rank-fix", *(f"rank-fix:k={k}" for k in range(1, 11))])
    swept, fixed = result["rank-fix"], {k: result[f"rank-fix:k={k}"] for k in range(1, 11)}
    best = max(fixed, key=lambda k: fixed[k].f.mean)
    assert (swept.choice.chosen_on, swept.choice.values) == ("test folds", [best] * 3)
    assert swept.choice.f_by_value == {str(k): pytest.approx(fixed[k].f.mean) for k in fixed}
    assert swept.f == fixed[best].f
    assert fixed[best].choice is None


def test_tuning_picks_for_each_fold_the_best_value_on_its_training_data(posts):
    result = run_hide_tags(posts, "rank-p,sim-kp,repeated,rank-st", tune=True)
    settings = Settings(tune=True, split="random", folds=3)
    plan = CrossValidationPlan.create(FilteredPosts.from_posts(posts, settings), settings)
    trials = ParameterSweep.from_spec(parse_methods(["rank-p"])[0], settings).trials
    test_f = []
    for fold, alpha in enumerate(result["rank-p"].choice.values):
        tuning = FoldEvaluator(plan.build_tuning_data(fold)).run_trials(trials)
        best = max(trials, key=lambda trial: tuning[trial].counts.f.mean())
        assert alpha == best.options.alpha
        tested = FoldEvaluator(plan.build_test_data(fold)).run_trials([best])
        test_f += tested[best].counts.f.tolist()
    assert result["rank-p"].f.mean == pytest.approx(np.mean(test_f))
    assert {r.choice.option: r.choice.chosen_on for r in result.results if r.choice} == {
        "alpha": "training data",
        "beta": "training data",
        "repeats": "training data",
    }


def test_a_fold_too_small_to_tune_on_keeps_the_default(posts):
    result = run_hide_tags(posts.take(np.arange(12)), "rank-p", tune=True, split="time", min_uses=1)
    choice = result["rank-p"].choice
    assert (choice.cases[0], choice.values[0]) == (0, 0.15)


def test_figures_depend_on_the_seed_but_not_on_workers_or_other_methods(posts):
    alone = run_hide_tags(posts, "random")
    assert run_hide_tags(posts, "random", workers=2) == alone
    assert run_hide_tags(posts, "sim-p,random,gw")["random"] == alone["random"]
    assert run_hide_tags(posts, "random", seed=1)["random"].f != alone["random"].f


def make_result(hit_count, cluster_ids):
    return SweepResult(
        None, HitCounts(np.ones(200), np.arange(200) < hit_count, np.ones(200)), cluster_ids
    )


def test_a_gain_from_one_user_passes_the_paper_s_test_but_not_the_interval():
    def check_claim(cluster_ids):
        results = {"good": make_result(100, cluster_ids), "poor": make_result(0, cluster_ids)}
        return check_claims({"claim": [("good", "poor")]}, results)[0]

    many_users, one_user = check_claim(np.arange(200)), check_claim(np.arange(-99, 101).clip(0))
    assert (many_users.holds, many_users.holds_by_interval) == (True, True)
    assert (one_user.holds, one_user.holds_by_interval) == (True, False)


def test_a_claim_needs_the_right_direction_and_significance():
    hit_counts, cluster_ids = {"good": 150, "near": 145, "poor": 50}, np.arange(200)
    results = {
        label: make_result(hit_count, cluster_ids) for label, hit_count in hit_counts.items()
    }
    claims = {
        "clear": [("good", "poor"), ("good", "not run")],
        "close": [("good", "poor"), ("good", "near")],
        "reversed": [("poor", "good")],
        "untested": [("not run", "poor")],
    }
    result = check_claims(claims, results)
    assert {item.claim: item.holds for item in result} == {
        "clear": True,
        "close": False,
        "reversed": False,
    }
    assert result[1].exceptions == [("good", "near")]
    assert result[1].largest_p > 0.5
