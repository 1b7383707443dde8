"""Maintaining `Tag.uses`: the number of public resources with a tag of its alias group.

Every function that writes a count requires `revisions.lock_collection`.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from django.db.models import Count

from tagsite.catalog import revisions
from tagsite.catalog.models import Assignment, Resource, Tag
from tagsite.core import db


class CountDelta(NamedTuple):
    """The corrections that a collection's counts need, and the aliases that they assume."""

    collection_id: int
    differences: dict[int, int]
    aliases: set[tuple[int, int]]


@contextmanager
def track_public_change(resources: Sequence[Resource], *, unpublishes: bool) -> Iterator[None]:
    """Lock the collection, and update its counts and revision for the changes in the block.

    `resources` are those of one collection that are public before or after the block.
    """
    if not resources:
        yield
        return
    collection_id = resources[0].collection_id
    resource_ids = [resource.pk for resource in resources]
    revisions.lock_collection(collection_id)
    previous_uses = count_uses(resource_ids)
    yield
    differences = count_uses(resource_ids)
    differences.subtract(previous_uses)
    add_uses({tag_id: difference for tag_id, difference in differences.items() if difference})
    revisions.advance_revision(collection_id, unpublishes=unpublishes)


def count_uses(resource_ids: Collection[int]) -> Counter[int]:
    """Return what `resource_ids` contribute to the count of each canonical tag."""
    assignments = Assignment.objects.filter(
        post__resource__in=resource_ids, post__resource__is_public=True
    )
    rows = assignments.values_list("tag__canonical_id").annotate(
        uses=Count("post__resource", distinct=True)
    )
    return Counter(dict(rows))


def add_uses(differences: Mapping[int, int]) -> None:
    """Add `differences` to the counts of canonical tags, by id."""
    db.execute(
        """
        UPDATE catalog_tag tag SET uses = uses + difference
        FROM unnest(%(ids)s::bigint[], %(differences)s::int[]) AS change(id, difference)
        WHERE tag.id = change.id
        """,
        ids=list(differences),
        differences=list(differences.values()),
    )


def recount_uses(tag_ids: Collection[int]) -> None:
    """Recompute the counts of the alias groups of `tag_ids` from the assignments."""
    members = Tag.objects.filter(pk__in=tag_ids).expand_alias_groups()
    canonical_ids = dict(members.values_list("pk", "canonical_id"))
    db.set_bulk_planning()
    # With literal ids the planner can use these tags' statistics, which halves the time.
    db.execute(
        """
        WITH member AS (
            SELECT * FROM unnest(%(ids)s::bigint[], %(canonical_ids)s::bigint[])
            AS member(id, canonical_id)
        ), counted AS (
            SELECT canonical_id AS id, count(DISTINCT post.resource_id) AS uses
            FROM catalog_assignment
            JOIN member ON member.id = tag_id
            JOIN catalog_post post ON post.id = post_id
            JOIN catalog_resource resource ON resource.id = post.resource_id AND resource.is_public
            WHERE tag_id = ANY(%(ids)s::bigint[])
            GROUP BY canonical_id
        )
        UPDATE catalog_tag tag SET uses = coalesce(counted.uses, 0)
        FROM member LEFT JOIN counted USING (id)
        WHERE tag.id = member.id AND tag.uses <> coalesce(counted.uses, 0)
        """,
        ids=list(canonical_ids),
        canonical_ids=list(canonical_ids.values()),
    )


def compute_count_delta(collection_id: int) -> CountDelta:
    """Compute this transaction's effect on the counts, without the collection's lock.

    One statement reads both the posts and the counts, so another transaction's change is in both
    or in neither. The result stays valid while the changed resources stay locked.
    """
    db.set_bulk_planning()
    rows = db.fetch_rows(
        """
        WITH counted AS (
            SELECT canonical_id AS id, count(DISTINCT resource.id) AS uses
            FROM catalog_assignment
            JOIN catalog_tag tag ON tag.id = tag_id AND tag.collection_id = %(collection)s
            JOIN catalog_post post ON post.id = post_id
            JOIN catalog_resource resource ON resource.id = post.resource_id
            WHERE resource.collection_id = %(collection)s AND resource.is_public
            GROUP BY canonical_id
        )
        SELECT id, alias_of_id, coalesce(counted.uses, 0) - tag.uses
        FROM catalog_tag tag LEFT JOIN counted USING (id)
        WHERE collection_id = %(collection)s ORDER BY id
        """,
        collection=collection_id,
    )
    differences = {tag_id: difference for tag_id, _, difference in rows if difference}
    aliases = {(tag_id, target_id) for tag_id, target_id, _ in rows if target_id}
    return CountDelta(collection_id, differences, aliases)


def apply_count_delta(delta: CountDelta) -> None:
    """Apply `delta`. Tags whose alias changed since it was computed are recounted instead."""
    aliases = Tag.objects.filter(collection=delta.collection_id, alias_of__isnull=False)
    changed_aliases = delta.aliases.symmetric_difference(aliases.values_list("pk", "alias_of"))
    regrouped_ids = {tag_id for pair in changed_aliases for tag_id in pair}
    add_uses({pk: value for pk, value in delta.differences.items() if pk not in regrouped_ids})
    if regrouped_ids:
        recount_uses(regrouped_ids)
