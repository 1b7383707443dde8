import sys
from math import log2

import pytest
from msgspec.structs import replace

from recommender import Post
from recommender.evaluation import evaluate

POSTS = [
    Post("u1", "r1", 1, None, ["rain", "wind"]),
    Post("lone", "r1", 2, None, ["rain"]),
    Post("u2", "r2", 3, None, ["bird"]),
    Post("u2", "r1", 4, None, ["wind", "storm"]),
    Post("u1", "r3", 5, None, ["secret"]),
]


def run_last_post(source, methods="mp-r", **options):
    return evaluate(source, protocol="last-post", methods=methods, **options).last_post


def test_figures_match_a_worked_example():
    # u2 is offered rain and wind. u1's last resource is new, so u1 is offered nothing.
    result = run_last_post(POSTS)
    assert (result.training_posts, result.cases, result.unseen_resources) == (3, 2, 1)
    scores = result["mp-r"]
    assert scores.f1.mean == pytest.approx(2 / 7 / 2)
    assert scores.mrr.mean == pytest.approx(1 / 2 / 2)
    assert scores.map.mean == pytest.approx(1 / 4 / 2)
    assert scores.ndcg.mean == pytest.approx(1 / log2(3) / (1 + 1 / log2(3)) / 2)
    assert scores.aild.mean == 0


def test_tagrec_metrics_clean_a_movielens_file_as_the_paper_did(tmp_path):
    file = tmp_path / "tags.dat"
    rows = ['1::10::"Noir"::100', "1::11::x::500", "1::11::y::50", "1::12::old::-5"]
    rows += ["2::11::z::10", "2::10::noir::900", '2::10::"::900', "3::10::NOIR::1"]
    file.write_text("\n".join(rows))
    result, uncleaned = run_last_post(file, metrics="tagrec"), run_last_post(file)
    assert [(step.posts, step.tags) for step in result.filters] == [(6, 7), (6, 5), (5, 4), (2, 1)]
    # A post's time is that of its last row, so both last posts are on film 10.
    assert result["mp-r"].mrr.mean == 1
    assert uncleaned["mp-r"].mrr.mean == 0.5


def test_file_order_can_replace_times():
    untimed = [post._replace(time=None) for post in POSTS]
    assert run_last_post(untimed, order="file")["mp-r"].ndcg == run_last_post(POSTS)["mp-r"].ndcg


def test_figures_do_not_depend_on_workers(posts):
    def remove_costs(result):
        costs = "fit_seconds", "suggest_seconds", "cpu_seconds", "peak_megabytes"
        return [replace(item, **dict.fromkeys(costs, 0)) for item in result.results]

    one, two = (run_last_post(posts, "cf,bll-ac", workers=count, max_cases=15) for count in (1, 2))
    assert one.cases == 15
    assert remove_costs(one) == remove_costs(two)


def test_peak_memory_is_the_method_s_own():
    earlier_peak, resident = b"x" * (200 << 20), b"y" * (200 << 20)
    del earlier_peak
    scores = run_last_post(POSTS)["mp-r"]
    del resident
    assert scores.cpu_seconds > 0
    assert (
        0 <= scores.peak_megabytes < 100 if sys.platform == "linux" else not scores.peak_megabytes
    )
