"""Compares the history query with a plain computation from the assignments."""

from django.db import transaction
from django.db.models import F
from hypothesis import HealthCheck, settings
from hypothesis import given as for_all
from hypothesis import strategies as st

from recommender import Folksonomy, Post
from tagsite.catalog import external, services, tag_counts, vocabulary
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Resource, Source, Tag, Tagger
from tagsite.suggestions import queries

tag_lists = st.lists(st.sampled_from(["a", "B", 'c "{d}', "NULL", "雨"]), unique=True)
resources = st.sampled_from(["r1", "r2", "r3"])
operations = st.one_of(
    st.tuples(st.just("import"), resources, tag_lists.filter(bool)),
    st.tuples(st.just("save"), resources, tag_lists),
    st.tuples(st.sampled_from(["hide", "alias", "remove"]), resources, st.none()),
)


def load_actual(tagger):
    history = queries.load_context(
        tagger.collection_id,
        recommender_id=None,
        account_id=None,
        tagger_id=tagger.pk,
        resource_id=None,
        input_keys=[],
        rejected_keys=[],
    ).history
    return [(post.resource, post.tags) for post in history.posts], history.private_keys


def compute_expected(tagger):
    history, keys = [], {True: set(), False: set()}
    for post in tagger.posts.order_by(F("time").asc(nulls_first=True), "pk"):
        if tags := [item.tag.canonical.key for item in post.assignments.order_by("position")]:
            history.append((str(post.resource_id), tags))
            keys[post.resource.is_public].update(tags)
    return history, keys[False] - keys[True]


def test_history_follows_saves_imports_removals_and_aliases(collection):
    def apply_operation(kind, name, tags):
        resource = Resource.objects.filter(external_id=name).first()
        if kind == "import":
            posts = Folksonomy.from_posts([Post("u1", name, None, None, tags)])
            importer.import_posts(collection, posts, source_name="site")
        elif kind == "save" and resource:
            services.save_resource(
                resource, external.ensure_tagger(collection.pk, "site", "u1"), tags=tags
            )
        elif kind == "hide" and resource:
            services.take_down_resource(resource)
        elif kind == "alias":
            ids = vocabulary.ensure_tags(collection.pk, ["a", "b"])
            Tag.objects.filter(pk=ids["a"]).update(alias_of=ids["b"])
            tag_counts.recount_uses(ids.values())
        elif kind == "remove" and resource:
            importer.remove_source(Source.objects.get(name="site"))

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @for_all(st.lists(operations, min_size=3, max_size=6))
    def check_sequence(sequence):
        setup = [("import", "r1", ["B", "a"]), ("save", "r1", ["B", "typed", "a"])]
        with transaction.atomic():
            for operation in [*setup, *sequence, ("remove", "r1", None)]:
                apply_operation(*operation)
                for tagger in Tagger.objects.all():
                    assert load_actual(tagger) == compute_expected(tagger)
            transaction.set_rollback(True)

    check_sequence()
