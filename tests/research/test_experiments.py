from collections import Counter
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tagsite.research import experiments
from tagsite.research.models import Experiment, Impression, Tagging
from tagsite.suggestions import training
from tagsite.suggestions.models import Recommender, Snapshot

ADMIN = "/admin/research/experiment/"


def test_taggers_are_assigned_stably_and_by_weight(collection, weather, create_experiment):
    a, b = create_experiment("rank-p", "sim-p", weights=[1, 3], seed="1").arms.all()
    first = [experiments.assign_treatment(collection.pk, tagger).arm_id for tagger in range(2000)]
    assert first == [
        experiments.assign_treatment(collection.pk, tagger).arm_id for tagger in range(2000)
    ]
    assert Counter(first) == pytest.approx({a.pk: 500, b.pk: 1500}, abs=60)


def test_only_consenting_users_are_enrolled(
    owner, outsider, weather, create_experiment, open_form, export_rows
):
    create_experiment("sim-p", "sim-p")
    assert open_form(owner).request_suggestions("rain")["method"] == "sim-p"
    assert open_form(outsider).request_suggestions("rain")["method"] == "rank-p"
    [row] = export_rows("taggings")
    assert (row["experiment"], row["arm"] in "ab") == ("study", True)


def test_an_arm_without_suggestions_logs_its_outcomes(
    owner, weather, create_experiment, open_form, export_rows
):
    create_experiment("none", "none", primary_measure="tags_per_resource")
    form = open_form(owner)
    assert form.request_suggestions("rain", keywords=["wind"])["suggestions"] == []
    form.save("rain")
    [row] = export_rows("taggings")
    assert (row["method"], row["saved_tags"], row["timed_tags"]) == ("none", 1, 1)


def test_a_tagging_stays_in_its_arm_across_the_start_and_end(
    owner, weather, create_experiment, open_form
):
    before = open_form(owner)
    before.request_suggestions("rain")
    study = create_experiment("sim-p", "sim-p")
    during = open_form(owner)
    assert [each.request_suggestions("rain")["method"] for each in (before, during)] == [
        "rank-p",
        "sim-p",
    ]
    experiments.stop_experiment(study)
    assert [each.request_suggestions("rain")["method"] for each in (during, open_form(owner))] == [
        "sim-p",
        "rank-p",
    ]
    assert Impression.objects.count() == 5
    assert str(Tagging.objects.exclude(arm=None).get().pk) == during.id


def test_nobody_is_enrolled_until_every_arm_has_a_model(
    owner, weather, create_experiment, open_form
):
    study = create_experiment("sim-p", "sim-kp", build=False)
    training.rebuild_recommender(study.arms.first().recommender)
    assert open_form(owner).request_suggestions("rain")["method"] == "rank-p"
    assert experiments.get_status(study) == "Not enrolling yet: waiting for the models of b"


def test_nobody_is_enrolled_before_the_start(owner, weather, create_experiment, open_form):
    study = create_experiment("sim-p", "sim-p", starts_at=timezone.now() + timedelta(days=1))
    assert (
        open_form(owner).request_suggestions("rain")["method"],
        experiments.get_status(study),
    ) == (
        "rank-p",
        "Scheduled",
    )


def test_an_experiment_adds_no_query_to_a_suggestion(
    owner, weather, create_experiment, open_form, monkeypatch
):

    def count_queries():
        form = open_form(owner)
        form.request_suggestions("rain")
        with CaptureQueriesContext(connection) as captured:
            form.request_suggestions("rain")
        return len(captured)

    baseline_count = count_queries()
    create_experiment("rank-p", "rank-p")
    assert count_queries() == baseline_count


def test_arms_are_rebuilt_until_the_end_and_then_retired(collection, weather, create_experiment):
    create_experiment("sim-p", "none", primary_measure="saved")
    experiments.retire_finished_arms()
    assert [each.method for each in training.get_active_recommenders(collection)] == [
        "rank-p",
        "sim-p",
    ]
    snapshot = Snapshot.objects.ready().get(method="sim-p")
    Recommender.objects.filter(is_live=False).update(needed_until=timezone.now())
    experiments.retire_finished_arms()
    assert list(Snapshot.objects.ready()) == [weather]
    assert not snapshot.file.storage.exists(snapshot.file.name)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (["sim-p"], "from 2 to 6 arms"),
        (["sim-p", "none"], "primary measure"),
        (["gw", "sz"], "overlap"),
    ],
)
def test_an_invalid_design_is_not_launched(create_experiment, methods, message):
    create_experiment("rank-p", "sim-p", slug="first", build=False)
    with pytest.raises(ValidationError, match=message):
        create_experiment(*methods)


def test_a_researcher_designs_and_launches_and_then_cannot_change(researcher, collection):
    def submit(path, **changes):
        fields = {
            "slug": "study",
            "collection": collection.pk,
            "design": "between_subjects",
            "primary_measure": "tag_accepted",
            "starts_at_0": "2020-01-01",
            "starts_at_1": "00:00",
            "ends_at_0": f"{timezone.now().year + 2}-01-01",
            "ends_at_1": "00:00",
            "arms-TOTAL_FORMS": 2,
            "arms-INITIAL_FORMS": 0,
            "arms-0-name": "a",
            "arms-0-method": "rank-p",
            "arms-0-weight": 1,
            "arms-1-name": "b",
            "arms-1-method": "sim-p",
            "arms-1-weight": 1,
        }
        return researcher.post(ADMIN + path, fields | changes, format="multipart")

    assert "Bad option for sim-p" in submit("add/", **{"arms-1-options": '{"x": 1}'}).text
    assert "within 10 years" in submit("add/", ends_at_0="9999-12-31").text
    assert submit("add/").status_code == 302
    study = Experiment.objects.get()
    submit(f"{study.pk}/control/", launch="yes")
    assert study.arms.exclude(recommender=None).count() == 2
    assert submit(f"{study.pk}/change/", primary_measure="saved").status_code == 403
    assert submit(f"{study.pk}/delete/", post="yes").status_code == 403
