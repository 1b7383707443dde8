from collections import Counter

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tagsite.catalog import services, tag_counts, vocabulary
from tagsite.catalog.models import Assignment, Resource, Tag, Tagger
from tagsite.suggestions import training_data


def block(name):
    Tag.objects.filter(key=name).update(state=Tag.State.BLOCKED)


def alias(name, target):
    Tag.objects.filter(key=name).update(alias_of=Tag.objects.get(key=target))
    tag_counts.recount_uses(Tag.objects.values_list("pk", flat=True))


def written(resource):
    assignments = Assignment.objects.filter(post__resource=resource["id"]).order_by("position")
    return list(assignments.values_list("tag__key", "origin"))


def test_origins_are_kept_through_later_edits(owner):
    resource = owner.save(["rain", "Wind"], origins={"wind": "suggested"})
    owner.change(resource, tags=["wind", "roof", "rain"], origins={"roof": "copied"})
    assert written(resource) == [("wind", "suggested"), ("roof", "copied"), ("rain", "typed")]


def test_a_blocked_tag_is_named_and_the_draft_is_kept(owner, outsider):
    outsider.save(["the"])
    block("the")
    draft = owner.upload().json()
    owner.change(draft, tags=["rain"])

    response = owner.change(draft, tags=["the", "rain", "wind"], draft=False)

    [error] = response.json()["errors"]
    assert (error["field"], error["code"]) == ("tags", "blocked")
    assert "“the”" in error["message"]
    kept = owner.get(f"/api/v1/resources/{draft['id']}/").json()
    assert (kept["tags"], kept["draft"]) == (["rain"], True)
    assert owner.get(kept["file"]["url"]).status_code == 200


def test_an_edit_keeps_what_a_merge_or_a_block_hides(owner):
    owner.save(["car"])
    resource = owner.save(["auto", "the", "red"])
    alias("auto", "car")
    block("the")
    assert owner.get(f"/api/v1/resources/{resource['id']}/").json()["tags"] == ["car", "red"]

    assert owner.change(resource, tags=["car", "blue"]).json()["tags"] == ["car", "blue"]
    assert [key for key, _ in written(resource)] == ["auto", "blue", "the"]


def test_a_late_autosave_cannot_undo_a_save(owner):
    resource = owner.save(["rain", "wind"])
    response = owner.change(resource, tags=["rain"], draft=True)
    assert response.json()["errors"][0]["code"] == "already_saved"
    assert len(written(resource)) == 2


def test_a_draft_leaves_the_collection_as_it_was(owner, collection):
    owner.change(owner.upload().json(), tags=["rain"], title="Rain")
    collection.refresh_from_db()
    assert collection.revision == 0


def test_deleting_takes_the_files_and_the_tags_that_only_it_had(
    owner, django_capture_on_commit_callbacks
):
    owner.save(["rain"])
    resource = owner.save(["rain", "project-x"])
    file = Resource.objects.get(pk=resource["id"]).upload.file
    with django_capture_on_commit_callbacks(execute=True):
        assert owner.delete(f"/api/v1/resources/{resource['id']}/").status_code == 204
    assert not file.storage.exists(file.name)
    assert dict(Tag.objects.values_list("key", "uses")) == {"rain": 1}


EDITS = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.integers(0, 1),
        st.lists(st.sampled_from(["car", "auto", "red", "old"]), max_size=4),
        st.sampled_from([None, None, True, False]),
    ),
    max_size=8,
)


@pytest.mark.django_db
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(EDITS)
def test_counts_and_training_data_follow_any_edits(collection, owner, outsider, edits):
    with transaction.atomic():
        vocabulary.ensure_tags(collection.pk, ["car", "auto"])
        alias("auto", "car")
        people = (owner, outsider)
        taggers = [Tagger.objects.create(collection=collection, account=p.account) for p in people]
        resources = [
            Resource.objects.create(collection=collection, external_id=n, title_words="")
            for n in "abc"
        ]
        posts = {}
        for resource, tagger, tags, private in edits:
            services.save_resource(resources[resource], taggers[tagger], tags=tags, private=private)
            read_as = ["car" if tag == "auto" else tag for tag in tags]
            posts[resources[resource], taggers[tagger]] = list(dict.fromkeys(read_as))

        public = {key: tags for key, tags in posts.items() if tags and not key[0].is_private}
        carried = {(resource, tag) for (resource, _), tags in public.items() for tag in tags}
        counted = Tag.objects.filter(uses__gt=0).values_list("key", "uses")
        assert dict(counted) == Counter(tag for _, tag in carried)
        assert {
            (p.resource, p.user): p.tags for p in training_data.load_public_posts(collection.pk)
        } == {
            (str(resource.pk), str(tagger.pk)): tags for (resource, tagger), tags in public.items()
        }
        transaction.set_rollback(True)
