"""Replacing the tags of a post."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from recommender import TagError
from recommender.normalization import (
    MAX_TAGS_PER_POST,
    make_tag_key,
    make_tag_keys,
    validate_tag_name,
)
from tagsite.catalog import vocabulary
from tagsite.catalog.models import Assignment, Post, Resource, Tag


def validate_tag_names(tags: Sequence[str]) -> list[str]:
    """Return the normalized, non-empty names in `tags`, or raise `ValidationError`."""
    try:
        names = [name for name in map(validate_tag_name, tags) if name]
    except TagError as error:
        raise ValidationError({"tags": ValidationError(str(error), code="invalid")}) from None
    if len(make_tag_keys(names)) > MAX_TAGS_PER_POST:
        message = _("A resource takes at most %d tags.") % MAX_TAGS_PER_POST
        raise ValidationError({"tags": ValidationError(message, code="max_length")})
    return names


def replace_assignments(post: Post, tag_ids: list[int], origins: Mapping[str, str]) -> bool:
    """Give `post` the tags with `tag_ids`, and return whether its assignments changed.

    An assignment is kept as written if it is an alias of a requested tag, or if its tag is blocked.
    Undoing the merge or the block then restores it, even after later edits.
    """
    tags = Tag.objects.select_related("alias_of").in_bulk(tag_ids)
    origin_by_key = {
        make_tag_key(name): origin
        for name, origin in origins.items()
        if origin != Assignment.Origin.PROPOSED
    }
    old_assignments = list(post.assignments.select_related("tag__alias_of").order_by("position"))
    # Both dictionaries group assignments by canonical tag.
    existing: dict[Tag, list[Assignment]] = defaultdict(list)
    for assignment in old_assignments:
        existing[assignment.tag.canonical].append(assignment)
    requested: dict[Tag, list[Assignment]] = {}
    for tag in map(tags.__getitem__, tag_ids):
        origin = origin_by_key.get(tag.key, Assignment.Origin.TYPED)
        created = [Assignment(post=post, tag=tag, origin=origin)]
        requested.setdefault(tag.canonical, existing.get(tag.canonical, created))

    _reject_blocked_tags(tag for tag in tags.values() if tag.canonical not in existing)
    if post.resource.owner_id == post.tagger_id:
        # An origin means that the owner entered the tag, so it must survive an undone approval.
        entered_tags = {tag.canonical for tag in tags.values() if tag.key in origin_by_key}
        for tag in _prune_proposals(post.resource, requested).difference(existing, entered_tags):
            requested.pop(tag, None)
    requested |= {tag: group for tag, group in existing.items() if tag.state == Tag.State.BLOCKED}

    new_assignments = [assignment for group in requested.values() for assignment in group]
    if new_assignments == old_assignments:
        return False
    _write_assignments(post, new_assignments)
    vocabulary.delete_unused_tags(
        {old.tag_id for old in old_assignments} - {new.tag_id for new in new_assignments}
    )
    return True


def _write_assignments(post: Post, assignments: list[Assignment]) -> None:
    for position, assignment in enumerate(assignments):
        assignment.position = position
    post.assignments.all().delete()
    Assignment.objects.bulk_create(assignments)
    post.tag_keys = [
        assignment.tag.key
        for assignment in assignments
        if assignment.origin != Assignment.Origin.PROPOSED
    ]


def _prune_proposals(resource: Resource, requested: Container[Tag]) -> set[Tag]:
    """Delete the approved proposals that the owner removed, and return the tags of the rest.

    The owner sees them among their own tags, but they stay on the moderators' post.
    """
    proposed = Assignment.objects.filter(post__resource=resource, origin=Assignment.Origin.PROPOSED)
    remaining_tags = set()
    for assignment in proposed.select_related("tag__alias_of"):
        tag = assignment.tag.canonical
        if tag in requested or tag.state == Tag.State.BLOCKED:
            remaining_tags.add(tag)
        else:
            assignment.delete()
    return remaining_tags


def _reject_blocked_tags(tags: Iterable[Tag]) -> None:
    errors = [
        ValidationError(_("The tag “%s” is not allowed here.") % tag.key, code="blocked")
        for tag in tags
        if tag.canonical.state == Tag.State.BLOCKED
    ]
    if errors:
        raise ValidationError({"tags": errors})
