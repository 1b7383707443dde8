"""The queue of tags proposed for sparsely tagged resources, and applying decisions on it."""

from collections import Counter
from collections.abc import Iterable, Mapping

from django.db.models import F, QuerySet
from django.utils import timezone

from tagsite.catalog import search, tag_counts
from tagsite.catalog.models import Assignment, Post, Resource, Source, Tag, Tagger
from tagsite.core import db
from tagsite.embeddings.queries import load_embedding
from tagsite.moderation.models import JobRun, Proposal
from tagsite.suggestions import serving

MIN_TAG_COUNT = 3
MAX_PER_RESOURCE = 3
MAX_PENDING = 1000
SCAN_BATCH_SIZE = 20_000
SUGGEST_BATCH_SIZE = 500
# Approved tags sit on a post by this source's one tagger, apart from the uploader's own.
SOURCE_NAME = "(approved proposals)"

Pair = tuple[int, int]  # resource id, tag id


def get_queue() -> QuerySet[Proposal]:
    """An edit to the resource outdates its proposals, and the reasons given for them."""
    return Proposal.objects.filter(
        status=Proposal.Status.PENDING,
        made_at__gte=F("resource__changed_at"),
        resource__is_public=True,
        tag__uses__gt=0,
        tag__state=Tag.State.ALLOWED,
    )


def refresh_queue(run: JobRun) -> None:
    """Request anonymous suggestions for the next batch of resources."""
    undecided = Proposal.objects.filter(status=Proposal.Status.PENDING)
    undecided.filter(resource__collection=run.collection_id).exclude(pk__in=get_queue()).delete()
    if get_queue().filter(tag__collection=run.collection_id).count() >= MAX_PENDING:
        return
    public = Resource.objects.filter(collection=run.collection_id, is_public=True).order_by("pk")
    scanned = list(
        public.filter(pk__gt=run.position).values_list("pk", flat=True)[:SCAN_BATCH_SIZE]
    )
    now = timezone.now()
    sparse_resources = _find_sparsely_tagged(scanned)[:SUGGEST_BATCH_SIZE]
    current_tags = search.get_tags_by_resource(resource_id for resource_id, *_ in sparse_resources)
    candidates = []
    for resource_id, title, description, rejected in sparse_resources:
        request = serving.SuggestionRequest(
            collection_id=run.collection_id,
            resource_id=resource_id,
            title=title,
            description=description,
            embedding=load_embedding(resource_id),
            tags=[tag.name for tag in current_tags[resource_id]],
            rejected=rejected,
        )
        suggestions = [
            suggestion for suggestion in serving.suggest(request).suggestions if suggestion.tag_id
        ]
        candidates += [
            Proposal(
                resource_id=resource_id,
                tag_id=suggestion.tag_id,
                reason=suggestion.reason,
                made_at=now,
            )
            for suggestion in suggestions[:MAX_PER_RESOURCE]
        ]
    Proposal.objects.bulk_create(candidates, ignore_conflicts=True)
    if len(sparse_resources) == SUGGEST_BATCH_SIZE:
        run.position = sparse_resources[-1][0]
    else:
        run.position = scanned[-1] if len(scanned) == SCAN_BATCH_SIZE else 0


def _find_sparsely_tagged(resource_ids: list[int]) -> list[tuple[int, str, str, list[str]]]:
    """Return id, texts and rejected tags of the resources with few tags and no proposal."""
    return db.fetch_rows(
        """
        SELECT id, title, description,
            ARRAY(SELECT unnest(rejected) FROM catalog_post WHERE resource_id = resource.id)
        FROM catalog_resource resource
        WHERE id = ANY(%(ids)s::bigint[])
          AND NOT EXISTS (SELECT FROM moderation_proposal WHERE resource_id = resource.id)
          AND %(sparse_below)s > (
            SELECT count(DISTINCT tag_id) FROM catalog_post post
            JOIN catalog_assignment ON post_id = post.id WHERE resource_id = resource.id
          )
        ORDER BY id
        """,
        ids=resource_ids,
        sparse_below=MIN_TAG_COUNT,
    )


def set_statuses(collection_id: int, statuses: Mapping[Pair, str]) -> None:
    """Record decisions, and leave exactly the approved tags on their resources.

    Requires the resources' locks and `revisions.lock_collection`. Deleted resources are skipped.
    """
    existing = Resource.objects.filter(pk__in={resource_id for resource_id, _ in statuses})
    resource_ids = set(existing.values_list("pk", flat=True))
    decided = [
        Proposal(resource_id=resource_id, tag_id=tag_id, status=status)
        for (resource_id, tag_id), status in statuses.items()
        if resource_id in resource_ids
    ]
    Proposal.objects.bulk_create(
        decided, update_conflicts=True, unique_fields=["resource", "tag"], update_fields=["status"]
    )
    before = _get_public_pairs(resource_ids)
    _write_assignments(collection_id, decided)
    after = _get_public_pairs(resource_ids)
    differences = Counter(tag_id for _, tag_id in after - before)
    differences.subtract(tag_id for _, tag_id in before - after)
    tag_counts.add_uses(differences)


def _write_assignments(collection_id: int, decided: list[Proposal]) -> None:
    approved = [proposal for proposal in decided if proposal.status == Proposal.Status.APPROVED]
    others = [proposal for proposal in decided if proposal.status != Proposal.Status.APPROVED]
    db.execute(
        """
        DELETE FROM catalog_assignment USING catalog_post post
        WHERE post.id = post_id AND origin = 'proposed' AND (post.resource_id, tag_id) IN (
            SELECT * FROM unnest(%(resources)s::bigint[], %(tags)s::bigint[])
        )
        """,
        resources=[proposal.resource_id for proposal in others],
        tags=[proposal.tag_id for proposal in others],
    )
    own_posts = Post.objects.filter(
        resource__in={proposal.resource_id for proposal in decided},
        tagger__source__name=SOURCE_NAME,
    )
    if approved:
        source, _ = Source.objects.get_or_create(collection_id=collection_id, name=SOURCE_NAME)
        tagger, _ = Tagger.objects.get_or_create(
            collection_id=collection_id, source=source, external_id=""
        )
        posts = (Post(resource_id=proposal.resource_id, tagger=tagger) for proposal in approved)
        Post.objects.bulk_create(posts, ignore_conflicts=True)
        post_ids = dict(own_posts.values_list("resource", "pk"))
        assignments = (
            Assignment(
                post_id=post_ids[proposal.resource_id],
                tag_id=proposal.tag_id,
                position=0,
                origin=Assignment.Origin.PROPOSED,
            )
            for proposal in approved
        )
        Assignment.objects.bulk_create(assignments, ignore_conflicts=True)
    own_posts.filter(assignments=None).delete()


def _get_public_pairs(resource_ids: Iterable[int]) -> set[Pair]:
    """Return the (resource id, canonical tag id) pairs of the public resources."""
    assignments = Assignment.objects.filter(
        post__resource__in=resource_ids, post__resource__is_public=True
    )
    return set(assignments.values_list("post__resource", F("tag__canonical_id")))
