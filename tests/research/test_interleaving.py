from collections import Counter
from functools import partial
from random import Random

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from hypothesis import given as for_all
from hypothesis import strategies as st

from recommender.statistics import SIGNIFICANCE_LEVEL
from tagsite.research import experiments, rollups, statistics
from tagsite.research.dashboard.report import DashboardReport
from tagsite.research.filters import LogFilter
from tagsite.research.models import DailyRollup, Experiment, Impression
from tagsite.research.statistics import RatioSample
from tagsite.research.team_draft import draft_teams
from tagsite.simulation import user_model
from tagsite.suggestions.serving import SuggestionRequest
from tagsite.suggestions.serving import suggest as serve
from tests.research.conftest import DASHBOARD_URL, get_page_text
from tests.support.fixtures import Person

KEYS = list("abcdefghijkl")
rankings = st.lists(st.sampled_from(KEYS), unique=True)


@pytest.fixture
def create_interleaving(create_experiment):
    return partial(create_experiment, design="interleaving")


@for_all(rankings, rankings, st.data(), st.integers())
def test_a_draft_follows_both_rankings_and_cutoffs(first, second, data, seed):
    pair = first, second
    cutoffs = [data.draw(st.integers(0, len(ranking))) for ranking in pair]
    teams = draft_teams(pair, cutoffs, Random(seed))
    assert len(teams) == max(map(len, pair))
    for index, (key, team) in enumerate(teams.items()):
        rank = pair[team].index(key)
        assert set(pair[team][:rank]) <= set(list(teams)[:index])
        assert rank < cutoffs[team] or index >= max(cutoffs)


def test_each_round_has_one_pick_from_each_team_in_random_order():
    rng = Random(0)
    drafts = [list(draft_teams([KEYS, KEYS[::-1]], [4, 4], rng).values()) for _ in range(2000)]
    assert (np.reshape(drafts, (-1, 2)).sum(axis=1) == 1).all()
    assert np.mean(drafts, axis=0) == pytest.approx(0.5, abs=0.04)


def compute_winner_rate(pair, study_count, tagger_count=20):
    """Simulate studies whose taggers favour the first of KEYS, and differ in activity."""
    rng = Random(0)

    def suggest(tags, rejected):
        remaining = [[key for key in keys if key not in tags + rejected] for keys in pair]
        teams = draft_teams(remaining, [0, 0], rng)
        return user_model.SuggestionList(teams, list(teams), 0)

    def simulate_tagger():
        credit_counts = [0, 0]
        for _ in range(rng.choice([1, 1, 4])):
            tags = list(dict.fromkeys(rng.choices(KEYS, range(len(KEYS), 0, -1), k=4)))
            for event in user_model.simulate_tagging(tags, suggest, rng).events:
                if event["kind"] == "accept":
                    credit_counts[event["list"][event["tag"]]] += 1
        return credit_counts[1], sum(credit_counts)

    def run_study():
        counts = np.array([simulate_tagger() for _ in range(tagger_count)], float)
        sample = RatioSample(np.arange(tagger_count), *counts.T)
        return statistics.compute_preference_p_value(sample)

    return np.mean([run_study() <= SIGNIFICANCE_LEVEL for _ in range(study_count)])


def test_a_against_a_names_a_winner_about_one_time_in_twenty():
    assert 0.03 <= compute_winner_rate([KEYS, KEYS], 600) <= 0.07


def test_a_better_ranking_wins():
    assert compute_winner_rate([KEYS[::-1], KEYS], 30) >= 0.8


def test_a_list_mixes_both_arms_and_the_exports_name_each_contributor(
    owner, outsider, weather, create_interleaving, open_form, export_rows
):
    experiment = create_interleaving("rank-p", "sim-p")
    form = open_form(owner)
    served = form.request_suggestions("rain")
    assert served["suggestions"] == form.request_suggestions("rain")["suggestions"]
    assert (served["method"], served["logged"]) == ("interleaved", True)
    assert open_form(outsider).request_suggestions("rain")["method"] == "rank-p"

    rows = [row for row in export_rows() if row["list"] == served["id"]]
    assert {(row["experiment"], row["arm"]) for row in rows} == {("study", None)}
    assert {row["contributor"] for row in rows} == {"a", "b"}
    recommender_ids = dict(experiment.arms.values_list("name", "recommender"))
    for row, item in zip(rows, served["suggestions"], strict=True):
        request = SuggestionRequest(
            collection_id=experiment.collection_id,
            tags=["rain"],
            limit=20,
            recommender_id=recommender_ids[row["contributor"]],
        )
        assert (row["tag"], row["score"]) == (item["tag"], item["score"])
        assert (item["tag"], item["score"]) in [
            (s.tag, s.score) for s in serve(request).suggestions
        ]
    list_row = export_rows("lists")[0]
    assert list_row["contributors"] == [row["contributor"] for row in rows]
    snapshots = [arm.recommender.snapshots.get().pk for arm in experiment.arms.all()]
    assert list_row["snapshots"] == snapshots


def test_a_tagging_stays_interleaved_after_the_end(owner, weather, create_interleaving, open_form):
    earlier = open_form(owner)
    earlier.request_suggestions("rain")
    experiment = create_interleaving("sim-p", "mp-r")
    enrolled = open_form(owner)
    enrolled.request_suggestions("rain")
    assert earlier.request_suggestions("rain")["method"] == "rank-p"
    experiments.stop_experiment(experiment)
    assert [
        form.request_suggestions("rain")["method"] for form in (enrolled, open_form(owner))
    ] == [
        "interleaved",
        "rank-p",
    ]


def test_the_preferred_arm_wins_at_the_end_and_the_export_agrees(
    researcher, weather, create_interleaving, open_form, export_rows
):
    experiment = create_interleaving("rank-p", "rank-p")
    for index in range(7):
        form = open_form(Person(f"user{index}", has_research_consent=True))
        form.request_suggestions("rain")
        impression = Impression.objects.get(pk=form.response["id"])
        first, second = (
            [
                key
                for key, team in zip(impression.tag_keys, impression.teams, strict=True)
                if team == n
            ]
            for n in (0, 1)
        )
        events = [("accept", second[0]), ("accept", second[1]), ("accept", first[0])]
        events += [("undo", first[0])] * (index > 0)
        form.send_events(*(form.build_event(*event) for event in events))
    rollups.refresh_rollups()
    accepted = [row["contributor"] for row in export_rows("tags") if row["action"] == "accepted"]
    assert Counter(accepted) == {"a": 1, "b": 14}

    interim = get_page_text(researcher.get(DASHBOARD_URL, {"experiment": "study"}))
    assert "14 / 15, 7 taggers" in interim
    assert "Winner" not in interim
    assert "unbalanced" not in interim
    Experiment.objects.update(ends_at=timezone.now())
    page = get_page_text(researcher.get(DASHBOARD_URL, {"experiment": "study"}))
    assert "Winner: b (rank-p). b (rank-p) against a (rank-p): 93.3% of accepted tags" in page
    assert "p = 0.016" in page
    for grouping in ("method", "snapshot", "date"):
        parameters = {"experiment": experiment.slug, "by": grouping}
        assert "Winner" not in get_page_text(researcher.get(DASHBOARD_URL, parameters))


@pytest.mark.parametrize(
    ("methods", "fields", "message"),
    [
        (["gw", "sz", "cf"], {}, "exactly two arms"),
        (["gw", "none"], {}, "exactly two arms"),
        (["gw", "sz"], {"weights": [1, 2]}, "exactly two arms"),
        (["gw", "sz"], {"design": "between_subjects", "primary_measure": "preference"}, "Only"),
    ],
)
def test_an_invalid_design_is_not_launched(create_interleaving, methods, fields, message):
    with pytest.raises(ValidationError, match=message):
        create_interleaving(*methods, **fields)


def test_rollups_from_before_interleaving_still_sum(owner, tag_upload):
    tag_upload(owner)
    rollups.refresh_rollups()
    DailyRollup.objects.update(counts=DailyRollup.objects.get().counts[:-2])
    report = DashboardReport(LogFilter(), "method")
    assert report.compute_results("suggested")[0].estimate.value == 0.5
    assert report.compute_results("preference")[0].estimate is None
