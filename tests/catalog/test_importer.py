import json
from dataclasses import replace

import pytest
from django.core.management import CommandError

import recommender
from recommender.datasets import synthetic
from tagsite.catalog import tag_counts, vocabulary
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Collection, Post, Resource, Source, Tag, Tagger
from tagsite.suggestions import training_data

MODELS = [Source, Tagger, Resource, Post, Assignment, Tag]
CSV = """user,resource,title,tags,rating
u1,1,Rain on a roof,"Rain,roof,007",5
u2,1,,"rain,null",4
u2,2,Storm,"Rain,thunder",3
"""


@pytest.fixture
def file(tmp_path):
    def file(text=CSV, name="posts.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


def dump_catalog():
    return [sorted(map(str, model.objects.values_list())) for model in MODELS[1:]]


def test_it_says_what_it_read_and_serves_it(command, file, visitor):
    out, _ = command("import_tags", file())
    for expected in ["CSV", "rating", "Rain on a roof", "anyone who can reach", "are ready"]:
        assert expected in out
    assert visitor.get_completions("") == {"Rain": 2, "007": 1, "null": 1, "roof": 1, "thunder": 1}
    assert "thunder" in visitor.get_suggested_tags("rain")
    assert not Post.objects.exclude(time=None).exists()
    assert not Tagger.objects.exclude(account=None).exists()


def test_only_published_rows_are_imported_as_public(command, file, visitor):
    path = file("resource,tag,status\n1,secret,private\n2,unfinished,draft\n3,rain,publish\n")
    command("import_tags", path)
    assert visitor.get_completions("") == {"rain": 1}
    assert list(Resource.objects.filter(is_public=True).values_list("external_id")) == [("3",)]


def test_a_column_that_may_mean_privacy_stops_the_import(command, file):
    path = file("resource,tag,confidential,description\n1,rain,yes,On a roof\n")
    with pytest.raises(CommandError, match="--ignore-column confidential"):
        command("import_tags", path)
    assert not Resource.objects.exists()
    command("import_tags", path, "--ignore-column", "confidential")
    assert Resource.objects.get().description == "On a roof"
    assert Resource.objects.get().is_public


def test_repeating_it_adds_nothing_under_any_file_name(command, file):
    command("import_tags", file())
    before = dump_catalog()
    for name in ["posts.csv", "posts (1).csv"]:
        out, _ = command("import_tags", file(name=name))
        assert "nothing was added" in out
        assert "up to date" in out
    assert dump_catalog() == before


def test_an_update_with_the_same_posts_changes_none(command, file):
    command("import_tags", file())
    out, _ = command("import_tags", file(CSV + "\n"), "--source", "posts.csv")
    assert "0 resources, 0 posts and 0 assignments" in out


def test_two_sources_never_share_ids(command, file):
    command("import_tags", file())
    other = file("user,resource,tags\nu1,1,drum\n", "elsewhere/posts.csv")
    with pytest.raises(CommandError, match="--source"):
        command("import_tags", other)
    command("import_tags", other, "--source", "drums")
    assert (Resource.objects.count(), Tagger.objects.count()) == (3, 3)


def test_an_update_replaces_tags_but_never_publishes(command, file, visitor):
    first = "user,resource,tags,visibility\nu1,1,rain;hail,public\nu1,2,secret;rain,private\n"
    command("import_tags", file(first))
    second = "user,resource,tags\nu1,1,wind;rain\nu1,2,secret;rain\nu1,3,rain;roof\n"
    command("import_tags", file(second), "--source", "posts.csv")
    assert visitor.get_completions("") == {"rain": 2, "roof": 1, "wind": 1}
    assert not Tag.objects.filter(key="hail").exists()


def test_an_update_withdraws_models_only_if_it_hides_a_resource(command, file, collection):
    header = "user,resource,title,tags,visibility\n"
    command("import_tags", file(header + "u1,1,Roof,rain,public\nu1,2,Tent,rain,public\n"))
    for rows, is_withdrawal in [
        ("u1,1,Tin roof,rain,public\nu1,3,Diary,rain,private\n", False),
        ("u1,2,Wet tent,rain,private\n", True),
    ]:
        out, _ = command("import_tags", file(header + rows), "--source", "posts.csv")
        assert f"changed {len(rows.splitlines())} resources" in out
        collection.refresh_from_db()
        assert (collection.unpublish_revision == collection.revision) == is_withdrawal
    assert Resource.objects.get(is_public=True).title == "Tin roof"


def test_removing_it_restores_what_was_there(command, file, owner):
    owner.save(["rain", "own"])
    before = dump_catalog()
    command("import_tags", file())
    command("remove_import", "posts.csv")
    assert dump_catalog() == before
    assert "thunder" not in owner.get_suggested_tags("rain")


def test_a_dry_run_a_bad_row_and_a_crash_save_nothing(command, file, monkeypatch):
    assert (
        "nothing was saved" in command("import_tags", file(), "--dry-run", "--collection", "x")[0]
    )
    with pytest.raises(CommandError, match=r"(?i)line 5"):
        command("import_tags", file(CSV + f"u3,3,Long,{'x' * 256},1\n"))
    monkeypatch.setattr(importer.revisions, "advance_revision", None)
    for slug in ["x", "default"]:
        with pytest.raises(TypeError):
            command("import_tags", file(), "--collection", slug)
    assert not any(model.objects.exists() for model in MODELS)
    assert Collection.objects.count() == 1


def test_a_new_collection_is_closed_and_apart(command, file, visitor):
    out, _ = command("import_tags", file(), "--collection", "films")
    assert "closed" in out
    assert visitor.get_completions("") == {}
    assert visitor.get("/", {"collection": "films"}).status_code == 404
    assert visitor.post("/api/v1/suggestions/", {"collection": "films"}).status_code == 404
    assert "thunder" in command("suggest", "rain", "--collection", "films", "--limit", 9)[0]


def test_a_model_is_trained_on_exactly_what_was_read(command, file, collection, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_SIZE", 2)
    monkeypatch.setattr(training_data, "BATCH_SIZE", 2)
    rows = [
        {"user": "u1", "resource": "a", "time": -5, "title": "It's \\ {x}", "tags": ["b", "a"]},
        {"user": None, "resource": "b", "time": None, "title": None, "tags": ["雨", "a", '"q"']},
        {"user": "u2", "resource": "a", "time": 1.5e9, "title": "It's \\ {x}", "tags": ["c"]},
    ]
    path = file("\n".join(map(json.dumps, rows)), "posts.jsonl")
    command("import_tags", path)
    stored, read = training_data.load_public_posts(collection.pk), recommender.read(path)
    assert [post[2:] for post in stored] == [post[2:] for post in read]
    assert stored.user_ids.tolist() == read.user_ids.tolist()
    assert stored.resource_ids.tolist() == read.resource_ids.tolist()


def test_an_import_counts_as_a_recount_does(collection):
    posts = synthetic.generate(posts=300, users=9, tags=20, assignments=900, resources=60)
    posts = replace(posts, private=posts.resource_ids % 5 == 0)
    ids = vocabulary.ensure_tags(collection.pk, posts.tags[:3])
    Tag.objects.filter(key__in=posts.tags[1:3]).update(alias_of=ids[posts.tags[0]])
    for source in ["first", "second"]:
        importer.import_posts(collection, posts, source_name=source)
    counted = dict(Tag.objects.values_list("pk", "uses"))
    tag_counts.recount_uses(counted)
    assert counted == dict(Tag.objects.values_list("pk", "uses"))
    assert max(counted.values()) > 50


def test_real_data_replaces_the_starter_for_good(command, file, visitor, rebuild):
    rebuild()
    command("load_starter")
    assert {"storm", "thunder"} & set(visitor.get_suggested_tags("rain", limit=5))
    assert "Synthetic" in visitor.get("/search/", {"q": "rain"}).text

    assert "starter data was removed" in command("import_tags", file())[0]
    assert sorted(visitor.get_suggested_tags("rain")) == ["007", "null", "roof", "thunder"]
    assert visitor.get_completions("") == {"rain": 2, "007": 1, "null": 1, "roof": 1, "thunder": 1}
    assert Resource.objects.count() == 2
    with pytest.raises(CommandError, match="never joins"):
        command("load_starter")
