import pytest
from django.utils import timezone

from tagsite.catalog import tag_counts
from tagsite.catalog.models import Tag
from tagsite.suggestions import post_filtering, training_data


def merge_tags(alias, target):
    target = Tag.objects.get(key=target)
    Tag.objects.filter(key=alias).update(alias_of=target, aliased_at=timezone.now())
    tag_counts.recount_uses([target.pk])


def test_a_response_names_its_method_model_and_reasons(weather, visitor):
    response = visitor.request_suggestions("Rain ", limit=2)
    assert (response["method"], response["model"], response["note"]) == ("rank-p", weather.pk, None)
    assert response["suggestions"] == [
        {"tag": "storm", "score": 100, "reason": "often with rain", "chosen": True},
        {"tag": "thunder", "score": 99, "reason": "often with rain", "chosen": True},
    ]


def test_rejected_tags_are_excluded(weather, visitor):
    assert visitor.get_suggested_tags("rain", rejected=["STORM", "wind"]) == ["thunder", "roof"]


def test_an_empty_list_says_why(owner, given, rebuild):
    assert "No model" in owner.request_suggestions("rain")["note"]
    assert owner.save(["rain"])["tags"] == ["rain"]
    rebuild()
    assert "Add a tag" in owner.request_suggestions()["note"]
    assert "Nothing more is known" in owner.request_suggestions("rain")["note"]


def test_a_model_that_crashes_gives_an_empty_list(weather, visitor, monkeypatch):
    monkeypatch.setattr("recommender.Model.suggest", None)
    assert visitor.get_suggested_tags("rain") == []


@pytest.mark.parametrize("state", [Tag.State.BLOCKED, Tag.State.UNSUGGESTED])
def test_a_hidden_tag_does_not_count_towards_the_limit(weather, visitor, state):
    Tag.objects.filter(key__in=["storm", "thunder"]).update(state=state)
    assert visitor.get_suggested_tags("rain", limit=2) == ["roof", "wind"]


def test_a_merge_applies_before_and_after_the_rebuild(weather, visitor, rebuild):
    merge_tags("storm", "thunder")
    merge_tags("drum", "wind")
    for _ in ("before", "after"):
        assert visitor.get_suggested_tags("rain") == ["thunder", "roof", "wind"]
        assert visitor.get_suggested_tags("storm") == ["rain"]
        assert "thunder" not in visitor.get_suggested_tags("rain", rejected=["storm"])
        assert "kick" in visitor.get_suggested_tags("wind")
        rebuild()


def test_keywords_come_first_even_without_a_model(given, visitor, rebuild):
    given(["Birds", "dawn"], ["the"])
    Tag.objects.filter(key="the").update(state=Tag.State.BLOCKED)
    keywords = ["for_Mom", "2024", "birds", "the", "entered"]
    assert visitor.get_suggested_tags("entered", keywords=keywords) == ["for_Mom", "2024", "Birds"]
    rebuild()
    assert visitor.get_suggested_tags("dawn", keywords=["2024", "birds"]) == ["2024", "Birds"]


def test_a_new_post_counts_immediately_and_only_for_its_tagger(given, rebuild, owner, outsider):
    given(["rain", "wind"])
    rebuild("mp-ur")
    owner.save(["project-x"], private=True)
    assert owner.get_suggested_tags() == ["project-x"]
    assert outsider.get_suggested_tags() == []


def test_a_logged_request_takes_few_queries(weather, owner, django_assert_max_num_queries):
    resource = owner.save(["rain"])
    fields = {"tagging": "00000000-0000-4000-8000-000000000001", "resource": resource["id"]}
    owner.request_suggestions("rain", **fields)
    with django_assert_max_num_queries(7):
        assert owner.request_suggestions("rain", "wind", **fields)["logged"]


def test_a_tag_that_is_never_suggested_costs_no_query(weather, visitor, django_assert_num_queries):
    Tag.objects.filter(key="storm").update(state=Tag.State.UNSUGGESTED)
    visitor.request_suggestions("rain")
    with django_assert_num_queries(4):
        assert visitor.get_suggested_tags("rain", limit=2) == ["thunder", "roof"]


def test_keywords_are_never_normalised_as_one_long_text(weather, visitor, monkeypatch):
    lengths = []
    monkeypatch.setattr(
        post_filtering, "make_search_form", lambda text: lengths.append(len(text)) or text
    )
    visitor.request_suggestions(keywords=["\u0592" * 200, "\u0591" * 200])
    assert max(lengths) == 200


def test_descriptions_reach_training_and_ranking(
    weather, collection, visitor, command, monkeypatch
):
    collection.resources.filter(title="Item 0").update(description="<p>Heavy rain</p>")
    assert training_data.load_public_posts(collection.pk)[0].description == "<p>Heavy rain</p>"
    descriptions = []
    monkeypatch.setattr(
        "recommender.Model.suggest",
        lambda _, description, **__: descriptions.append(description) or [],
    )
    visitor.request_suggestions(description="<b>Hail</b> on a roof")
    command("suggest", "--description", "Sleet")
    assert descriptions == ["<b>Hail</b> on a roof", "Sleet"]
