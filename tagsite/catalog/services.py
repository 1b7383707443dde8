"""Saving, taking down and deleting resources and posts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from recommender.normalization import (
    make_tag_keys,
)
from tagsite.catalog import assignments, display_names, search, stored_files, tag_counts, vocabulary
from tagsite.catalog.models import Assignment, Post, Resource, Tag, Tagger, Upload
from tagsite.core import db

BATCH_SIZE = 500
MAX_REJECTED = 2000


@transaction.atomic
def save_resource(
    resource: Resource,
    tagger: Tagger,
    *,
    title: str | None = None,
    description: str | None = None,
    tags: Sequence[str] | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    origins: Mapping[str, str] | None = None,
    rejected: Sequence[str] | None = None,
    add_rejected: Sequence[str] = (),
    remove_rejected: Sequence[str] = (),
    private: bool | None = None,
    expect_private: bool = False,
    draft: bool | None = None,
    share_original: bool | None = None,
) -> None:
    """Apply the given changes, all or none. A draft stays one until `draft` is False.

    `tags` and `rejected` replace their lists. Instead of either, pass its `remove_` and `add_`
    parameters, which are applied in that order to the stored list, under the resource's lock.
    With `expect_private`, nothing changes unless the resource is private already.
    """
    resource.refresh_from_db(from_queryset=Resource.objects.select_for_update(no_key=True))
    if draft and not resource.is_draft:
        message = _("This is already saved, and cannot become a draft again.")
        raise ValidationError({"draft": ValidationError(message, code="already_saved")})
    if expect_private and not resource.is_private:
        message = _("This is not private, so nothing was changed.")
        raise ValidationError({"expect_private": ValidationError(message, code="not_private")})
    if private is False and resource.is_taken_down:
        message = _("An administrator has taken this down, so it must stay private.")
        raise ValidationError({"private": ValidationError(message, code="taken_down")})
    if share_original is not None:
        _set_original_shared(resource, share_original)
    if add_tags or remove_tags:
        tags = [*_get_remaining_tags(resource, remove_tags), *add_tags]
    names = assignments.validate_tag_names(tags or ())
    # Created under their keys, because a tag gets its name from its first public use.
    tag_ids = vocabulary.ensure_tags(resource.collection_id, make_tag_keys(names))
    was_public, was_draft = resource.is_public, resource.is_draft
    if title is not None:
        resource.title, resource.title_words = title, search.build_title_vector(title)
    if description is not None:
        resource.description = description
        resource.description_words = search.build_description_vector(description)
    if private is not None:
        resource.is_private = private
    resource.is_draft = was_draft and draft is not False
    resource.changed_at = timezone.now()
    is_public = not (resource.is_draft or resource.is_private)

    public_resources = [resource] if was_public or is_public else []
    with tag_counts.track_public_change(public_resources, unpublishes=not is_public):
        resource.save()
        post, _created = Post.objects.get_or_create(resource=resource, tagger=tagger)
        have_tags_changed = False
        if tags is not None:
            if not was_draft:
                display_names.apply_case_corrections(post, names)
            ordered_ids = [tag_ids[key] for key in make_tag_keys(tags)]
            have_tags_changed = assignments.replace_assignments(post, ordered_ids, origins or {})
            display_names.record_spellings(post, names)
        if is_public:
            published = names if was_public else display_names.get_resource_spellings(resource.pk)
            vocabulary.set_initial_names(resource.collection_id, published)
        if have_tags_changed or was_draft:
            post.time = resource.changed_at
        removed_keys = set(make_tag_keys(remove_rejected))
        rejected_keys = post.rejected if rejected is None else make_tag_keys(rejected)
        remaining_keys = [key for key in rejected_keys if key not in removed_keys]
        post.rejected = list(make_tag_keys([*remaining_keys, *add_rejected]))[-MAX_REJECTED:]
        post.save()
    resource.is_public = is_public


def _set_original_shared(resource: Resource, is_shared: bool) -> None:
    uploads = Upload.objects.filter(resource=resource)
    if is_shared and uploads.filter(is_cleanable=True).exists():
        message = _("Others get a clean copy of this file, never the original.")
        raise ValidationError({"share_original": ValidationError(message, code="cleanable")})
    uploads.update(is_original_shared=is_shared)


@transaction.atomic
def take_down_resource(resource: Resource) -> None:
    """Make `resource` private, and stop its owner from publishing it again."""
    resource.refresh_from_db(from_queryset=Resource.objects.select_for_update(no_key=True))
    with tag_counts.track_public_change([resource] if resource.is_public else [], unpublishes=True):
        Resource.objects.filter(pk=resource.pk).update(is_private=True, is_taken_down=True)


def delete_resource(resource: Resource) -> None:
    delete_resources(Resource.objects.filter(pk=resource.pk))


def delete_resources(resources: QuerySet[Resource]) -> None:
    """Delete `resources` with their posts, their files, and the tags that only they had.

    Each batch has its own transaction, so that concurrent saves are blocked only briefly.
    """
    for batch in _iter_id_batches(resources):
        with transaction.atomic():
            # Filter again after locking, since a concurrent save may have changed a resource.
            _lock_resources(Resource.objects.filter(pk__in=batch))
            locked = _lock_resources(resources.filter(pk__in=batch))
            uploads = Upload.objects.filter(resource__in=locked)
            stored_files.delete_files(stored_files.get_file_names(uploads))
            with _track_deletion(Post.objects.filter(resource__in=locked), locked):
                Resource.objects.filter(pk__in=[resource.pk for resource in locked]).delete()


def delete_posts(tagger: Tagger) -> None:
    """Delete the posts of `tagger` in batches, and keep their resources."""
    for batch in _iter_id_batches(Resource.objects.filter(posts__tagger=tagger)):
        with transaction.atomic():
            locked = _lock_resources(Resource.objects.filter(pk__in=batch))
            posts = tagger.posts.filter(resource__in=locked)
            with _track_deletion(posts, locked):
                posts.delete()


def _iter_id_batches(resources: QuerySet[Resource]) -> Iterator[list[int]]:
    """Yield the ids of `resources`. No batch spans two collections."""
    rows = resources.order_by("collection", "pk").values_list("collection", "pk")
    for _collection_id, collection_rows in groupby(rows, key=itemgetter(0)):
        yield from db.iter_batches(map(itemgetter(1), collection_rows), BATCH_SIZE)


def _lock_resources(resources: QuerySet[Resource]) -> list[Resource]:
    locking = resources.select_for_update(of=["self"]).order_by("pk")
    return list(locking.only("collection", "is_public"))


@contextmanager
def _track_deletion(posts: QuerySet[Post], resources: Sequence[Resource]) -> Iterator[None]:
    """Update counts and vocabulary for a block that deletes `posts`, on the locked `resources`."""
    tag_ids = set(Assignment.objects.filter(post__in=posts).values_list("tag", flat=True))
    public_resources = [resource for resource in resources if resource.is_public]
    with tag_counts.track_public_change(public_resources, unpublishes=True):
        yield
    vocabulary.delete_unused_tags(tag_ids)


def _get_remaining_tags(resource: Resource, removed_names: Sequence[str]) -> list[str]:
    """Return the names of the resource's tags, except `removed_names` and their merge targets."""
    removed_tags = Tag.objects.filter_by_keys(resource.collection_id, make_tag_keys(removed_names))
    removed_ids = set(removed_tags.values_list("canonical_id", flat=True))
    current_tags = search.get_tags_by_resource([resource.pk])[resource.pk]
    return [tag.name for tag in current_tags if tag.pk not in removed_ids]
