"""The spelling under which a tag is displayed.

A public tag has one name for everyone. Any other tag is shown to each tagger as they spelled it,
because another spelling would disclose that someone else uses it privately.
"""

from collections.abc import Sequence

from tagsite.catalog import revisions
from tagsite.catalog.models import Assignment, Post, Spelling, Tag
from tagsite.catalog.vocabulary import index_names_by_key


def record_spellings(post: Post, names: Sequence[str]) -> None:
    spelling = Spelling(post=post, names=index_names_by_key(names))
    Spelling.objects.bulk_create(
        [spelling], update_conflicts=True, unique_fields=["post"], update_fields=["names"]
    )


def apply_case_corrections(post: Post, names: Sequence[str]) -> None:
    """Respell the tags on `post` that `names` spell differently and no other tagger has published.

    Call it before the post's assignments are replaced. Others' private uses do not count, because
    a refusal would disclose them.
    """
    names_by_key = index_names_by_key(names)
    assigned_ids = set(post.assignments.values_list("tag__canonical_id", flat=True))
    for tag in Tag.objects.filter(pk__in=assigned_ids, uses__gt=0, fixed_name=""):
        if (name := names_by_key.get(tag.key, tag.name)) == tag.name:
            continue
        public_assignments = Assignment.objects.filter(
            tag__canonical_id=tag.pk,
            post__resource__is_public=True,
        ).exclude(origin=Assignment.Origin.PROPOSED)
        if not public_assignments.exclude(post__tagger=post.tagger_id).exists():
            revisions.lock_collection(tag.collection_id)
            Tag.objects.filter(pk=tag.pk, fixed_name="").update(name=name)


def get_display_name(tag: Tag, post: Post) -> str:
    """Return the name of `tag` on `post`. `search.get_tags_by_resource` applies the same rule."""
    if tag.uses or not hasattr(post, "spelling"):
        return tag.name
    return str(post.spelling.names.get(tag.key, tag.name))


def get_resource_spellings(resource_id: int) -> list[str]:
    """Return the tag names on the resource as they were typed, the earliest post's first."""
    spellings = Spelling.objects.filter(post__resource=resource_id).order_by("post")
    return [name for spelling in spellings for name in spelling.names.values()]
