import re

import pytest
from django.apps import apps
from django.core.management import CommandError

from recommender.datasets import synthetic
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection
from tagsite.research.models import Tagging
from tagsite.simulation import splitting
from tagsite.suggestions import training_data
from tests.research.conftest import get_page_text

POSTS = synthetic.generate(posts=300, users=20, tags=40, assignments=1200)


def count_rows():
    models = [model for model in apps.get_models() if model.__module__.startswith("tagsite")]
    return {
        model: model.objects.count()
        for model in models
        if model.__name__ not in ("RollupRefresh", "RequestCounter")
    }


def test_held_out_posts_are_each_taggers_latest_and_not_trained_on():
    training_posts, held_out = splitting.split_posts(POSTS, tagger_count=5, max_posts=2, seed=1)
    assert (len(held_out), len(training_posts)) == (10, len(POSTS) - 10)
    for post in held_out:
        assert post.resource not in training_posts.resources
        assert all(
            earlier.time < post.time for earlier in training_posts if earlier.user == post.user
        )


def test_a_simulation_is_flagged_isolated_and_cleaned_up(
    collection, create_experiment, command, researcher, visitor
):
    importer.import_posts(collection, POSTS, source_name="posts")
    create_experiment("rank-p", "sim-p", launch=False)
    public, before = list(training_data.load_public_posts(collection.pk)), count_rows()

    output, _ = command("simulate", "--experiment", "study", "--taggers", 6, "--posts", 1)
    assert "6 simulated taggers entered 6 held-out posts" in output
    enrolled = Tagging.objects.filter(is_simulated=True, arm__isnull=False)
    assert enrolled.filter(outcome__is_confirmed=True).count() == Tagging.objects.count() == 6
    assert enrolled.filter(events__kind="accept").exists()
    assert "blend" not in output
    assert list(training_data.load_public_posts(collection.pk)) == public
    slug = Collection.objects.get(simulation__isnull=False).slug
    assert visitor.get("/api/v1/tags/", {"q": "b", "collection": slug}).status_code == 404
    assert "6 simulated" in researcher.get("/admin/research/dailyrollup/").text
    result = researcher.get(output.split("The result: ")[1].split()[0])
    assert (result.context["report"].tagging_count, len(result.context["findings"])) == (6, 1)

    command("simulate", "--clean")
    assert count_rows() == before


def test_a_simulation_can_interleave(collection, command, researcher):
    importer.import_posts(collection, POSTS, source_name="posts")
    output, _ = command(
        "simulate", "--methods", "rank-p,sim-p", "--interleave", "--taggers", 4, "--posts", 1
    )
    page = get_page_text(researcher.get(output.split("The result: ")[1].split()[0]))
    assert re.search(r"arm2 \(sim-p\) against arm1 \(rank-p\): [\d.]+% of accepted tags", page)


@pytest.mark.parametrize(
    ("methods", "message"), [("rank-p", "2 to 6 arms"), ("rank-p,x", "'x' is not")]
)
def test_a_bad_design_leaves_nothing(weather, command, methods, message):
    with pytest.raises(CommandError, match=message):
        command("simulate", "--methods", methods)
    assert Collection.objects.count() == 1
