"""The review queue: tags in public use that no moderator has ruled on."""

from django.db.models import QuerySet

from tagsite.catalog.models import Tag
from tagsite.core import db
from tagsite.moderation.models import JobRun, NewTag
from tagsite.moderation.visibility import get_moderated_tags

# Small enough to count during a page request.
NEWEST_TAG_COUNT = 100
NEWEST_MAX_USES = 50


def get_queue() -> QuerySet[NewTag]:
    return NewTag.objects.filter(
        tag__uses__gt=0, tag__state=Tag.State.ALLOWED, tag__review__isnull=True
    )


def refresh_queue(run: JobRun) -> None:
    _count_taggers(_get_unreviewed_tags().filter(collection=run.collection_id))


def refresh_newest() -> None:
    newest = Tag.objects.filter(uses__gt=0).order_by("-pk")[:NEWEST_TAG_COUNT]
    _count_taggers(_get_unreviewed_tags().filter(pk__in=newest, uses__lte=NEWEST_MAX_USES))


def _get_unreviewed_tags() -> QuerySet[Tag]:
    return get_moderated_tags().filter(uses__gt=0, state=Tag.State.ALLOWED, review=None)


def _count_taggers(tags: QuerySet[Tag]) -> None:
    ids = list(tags.values_list("pk", flat=True))
    # Count first, so that the write holds its locks only briefly.
    counts = db.fetch_rows(
        """
        SELECT counted.id, counted.taggers FROM (
            SELECT canonical_id AS id, count(DISTINCT post.tagger_id) AS taggers
            FROM catalog_tag tag
            JOIN catalog_assignment assignment ON assignment.tag_id = tag.id
            JOIN catalog_post post ON post.id = assignment.post_id
            JOIN catalog_resource resource ON resource.id = post.resource_id AND resource.is_public
            WHERE tag.canonical_id = ANY(%(ids)s::bigint[]) AND origin <> 'proposed'
            GROUP BY 1
        ) AS counted
        LEFT JOIN moderation_newtag known ON known.tag_id = counted.id
        WHERE known.taggers IS DISTINCT FROM counted.taggers
        """,
        ids=ids,
    )
    db.execute(
        """
        INSERT INTO moderation_newtag (tag_id, taggers)
        SELECT id, taggers FROM unnest(%(ids)s::bigint[], %(taggers)s::int[]) AS new(id, taggers)
        JOIN catalog_tag tag USING (id) ORDER BY id FOR KEY SHARE OF tag
        ON CONFLICT (tag_id) DO UPDATE SET taggers = excluded.taggers
        """,
        ids=[tag_id for tag_id, _ in counts],
        taggers=[taggers for _, taggers in counts],
    )
