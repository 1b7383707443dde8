"""Random changes, undos and uploaders' edits, against counts worked out the plain way."""

from collections import Counter
from contextlib import contextmanager, suppress

from django.core.exceptions import ValidationError
from django.db import transaction
from hypothesis import HealthCheck, example, settings
from hypothesis import given as for_all
from hypothesis import strategies as st

from tagsite.catalog import search, services
from tagsite.catalog.models import Assignment, Post, Resource, Tag
from tagsite.moderation import changesets, csv_io
from tagsite.moderation.change_validation import BINARY_ACTIONS, Change
from tagsite.moderation.models import Action, ChangeSet, Dismissal, Proposal, Review
from tagsite.moderation.visibility import get_visible_tags
from tagsite.suggestions import lifecycle, training
from tagsite.suggestions.models import SuppressedPair

names = st.sampled_from(["a", "b", "c", "d", "A", "new"])
rules = st.builds(
    lambda action, tag, other: (action, tag, other if action in BINARY_ACTIONS else ""),
    st.sampled_from([*["merge", "rename", "split"] * 3, *csv_io.ACTIONS]),
    names,
    names,
)
moves = st.one_of(
    st.tuples(st.just("change"), st.lists(rules, min_size=1, max_size=2)),
    st.tuples(st.just("change"), st.lists(rules, min_size=1, max_size=1)),
    st.tuples(st.just("undo"), st.integers(0, 20)),
    st.tuples(st.just("edit"), st.integers(0, 3)),
)


@contextmanager
def roll_back_afterwards():
    """Use a savepoint, because storing a snapshot is not allowed inside `atomic`."""
    savepoint_id = transaction.savepoint_create()
    try:
        yield
    finally:
        transaction.savepoint_rollback(savepoint_id)


def written():
    return set(Assignment.objects.exclude(tag__key="extra").values_list("post", "tag", "origin"))


def vocabulary():
    tags = get_visible_tags().exclude(key="extra").values_list("name", "state", "alias_of", "uses")
    return set(tags), [model.objects.count() for model in (Review, Dismissal, SuppressedPair)]


def check_invariants():
    assert not Tag.objects.filter(alias_of__alias_of__isnull=False).exists()
    public = Assignment.objects.filter(post__resource__is_public=True)
    rows = public.values_list("post__resource", "tag", "tag__alias_of")
    uses = Counter(tag for _, tag in {(resource, alias or tag) for resource, tag, alias in rows})
    assert dict(Tag.objects.filter(uses__gt=0).values_list("pk", "uses")) == uses


def test_no_sequence_loses_an_assignment_and_all_of_it_undoes(given, change, moderator):
    given(["a", "b"], ["b", "c"], ["a"], ["c", "d"])
    posts = list(Post.objects.order_by("pk"))
    services.take_down_resource(posts[-1].resource)
    assignments, at_first = written(), vocabulary()

    def make(kind, what):
        if kind == "change":
            change(*what)
        elif kind == "undo" and (made := list(ChangeSet.objects.order_by("pk"))):
            changesets.undo_change_set(made[what % len(made)], author=moderator.account)
        elif kind == "edit":
            post = posts[what]
            shown = search.get_tags_by_resource([post.resource_id])[post.resource_id]
            services.save_resource(post.resource, post.tagger, tags=["extra", *map(str, shown)])

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @for_all(st.lists(moves, min_size=5, max_size=10))
    def run(sequence):
        with transaction.atomic():
            for move in sequence:
                with suppress(changesets.ChangeRejectedError, ValidationError):
                    make(*move)
                assert written() == assignments
                check_invariants()
            in_force = ChangeSet.objects.filter(is_reversal=False, undone_by=None)
            for change_set in in_force.order_by("-pk"):
                changesets.undo_change_set(change_set, author=moderator.account)
            assert (written(), vocabulary()) == (assignments, at_first)
            transaction.set_rollback(True)

    run()


interleaved_moves = st.one_of(
    st.tuples(st.just("change"), rules),
    st.tuples(
        st.sampled_from(["approve", "type", "republish", "rebuild", "roll back", "undo"]), st.none()
    ),
)


def test_undoing_everything_keeps_the_owners_tags_and_restores_suggestions(
    given, change, moderator, owner, visitor, rebuild, django_capture_on_commit_callbacks
):
    given(["b", "c"], ["b", "c"], ["b", "d"])
    saved = owner.save(["a", "b"])
    resource = Resource.objects.get(pk=saved["id"])
    Proposal.objects.create(resource=resource, tag=Tag.objects.get(key="c"))

    def get_own_keys():
        return set(resource.posts.get(tagger=resource.owner).tag_keys)

    def get_suggestions():
        return [visitor.get_suggested_tags(key) for key in "abcd"]

    def make_move(kind, rule, recommender):
        if kind == "change":
            change(rule)
        elif kind == "approve":
            approval = Change(Action.APPROVE, "c", resource_id=resource.pk)
            changesets.apply_changes(resource.collection_id, [approval], author=moderator.account)
        elif kind == "type":
            shown = [tag.name for tag in search.get_tags_by_resource([resource.pk])[resource.pk]]
            services.save_resource(
                resource, resource.owner, tags=[*shown, "c"], origins={"c": "typed"}
            )
            own_tags = Tag.objects.filter(key__in=get_own_keys())
            assert Tag.objects.get(key="c").canonical in {tag.canonical for tag in own_tags}
        elif kind == "republish":
            fixed_names = set(Tag.objects.exclude(fixed_name="").values_list("name"))
            for private in True, False:
                services.save_resource(resource, resource.owner, private=private)
            assert set(Tag.objects.exclude(fixed_name="").values_list("name")) == fixed_names
        elif kind == "rebuild":
            rebuild()
        elif kind == "roll back":
            snapshot = recommender.snapshots.ready().first()
            rebuild()
            lifecycle.roll_back(recommender, snapshot.pk)
        elif kind == "undo" and (latest := ChangeSet.objects.order_by("pk").last()):
            changesets.undo_change_set(latest, author=moderator.account)

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @for_all(st.lists(interleaved_moves, min_size=3, max_size=8))
    @example([("change", ("merge", "c", "d")), ("rebuild", None), ("roll back", None)])
    @example([("approve", None), ("type", None)])
    @example([("change", ("rename", "a", "A")), ("republish", None)])
    def run(sequence):
        with roll_back_afterwards():
            recommender = rebuild().recommender
            initial_keys = get_own_keys()
            with django_capture_on_commit_callbacks(execute=True):
                for kind, rule in sequence:
                    with suppress(changesets.ChangeRejectedError, ValidationError):
                        make_move(kind, rule, recommender)
                    check_invariants()
                own_keys = get_own_keys()
                in_force = ChangeSet.objects.filter(is_reversal=False, undone_by=None)
                for change_set in in_force.order_by("-pk"):
                    changesets.undo_change_set(change_set, author=moderator.account)
            assert {
                tag.name.lower() for tag in search.get_tags_by_resource([resource.pk])[resource.pk]
            } == own_keys
            training.rebuild_recommender(recommender)
            if own_keys == initial_keys:
                suggestions = get_suggestions()
                rebuild()
                assert suggestions == get_suggestions()

    run()
