"""Another site's resources and users, by that site's own ids."""

from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef

from tagsite.catalog import search, services
from tagsite.catalog.models import Post, Resource, Source, Tagger
from tagsite.core import db


@transaction.atomic(savepoint=False)
def ensure_tagger(collection_id: int, source_name: str, external_id: str) -> Tagger:
    """Get or create the tagger and its source, and lock both against deletion."""
    source = ensure_source(collection_id, source_name)
    return source.tagger_set.get(pk=ensure_taggers(source, [external_id])[external_id])


def ensure_source(collection_id: int, name: str) -> Source:
    """Get or create the source, and lock it against deletion. Requires a transaction."""
    ids = db.ensure_locked_rows(
        [name],
        select="""
            SELECT name, id FROM catalog_source
            WHERE collection_id = %(collection)s AND name = ANY(%(keys)s::text[]) FOR KEY SHARE
        """,
        insert="""
            INSERT INTO catalog_source (collection_id, name, sha256, is_synthetic, imported_at)
            SELECT %(collection)s, unnest(%(keys)s::text[]), '', false, now()
            ON CONFLICT (collection_id, name) DO NOTHING
        """,
        collection=collection_id,
    )
    return Source.objects.get(pk=ids[name])


def ensure_taggers(source: Source, external_ids: Iterable[str]) -> dict[str, int]:
    """Get or create the taggers, lock them against deletion, and return ids by external id."""
    return db.ensure_locked_rows(
        list(dict.fromkeys(external_ids)),
        select="""
            SELECT tagger.* FROM unnest(%(keys)s::text[]) AS requested_id, LATERAL (
                SELECT external_id, id FROM catalog_tagger
                WHERE source_id = %(source)s AND external_id = requested_id FOR KEY SHARE
            ) AS tagger
        """,
        insert="""
            INSERT INTO catalog_tagger (collection_id, source_id, external_id)
            SELECT %(collection)s, %(source)s, unnest(%(keys)s::text[])
            ON CONFLICT (source_id, external_id) DO NOTHING
        """,
        collection=source.collection_id,
        source=source.pk,
    )


@transaction.atomic
def save_resource(
    author: Tagger,
    external_id: str,
    *,
    title: str | None = None,
    description: str | None = None,
    tags: Sequence[str] | None = None,
    origins: Mapping[str, str] | None = None,
    private: bool | None = None,
) -> Resource:
    """Create or change a resource in the author's source. Others' tags on it stay.

    `author` must come from `ensure_tagger` in the same transaction, which locks it.
    """
    # The lock waits for a concurrent deletion, after which the resource is created again.
    resource, _ = Resource.objects.select_for_update(no_key=True).get_or_create(
        collection_id=author.collection_id,
        source=author.source,
        external_id=external_id,
        defaults={"is_draft": True, "title_words": search.build_title_vector("")},
    )
    services.save_resource(
        resource,
        author,
        title=title,
        description=description,
        tags=tags,
        origins=origins,
        private=private,
        draft=False,
    )
    resource.posts.filter(tagger=author, assignments=None).delete()
    return resource


def delete_tagger(author: Tagger) -> None:
    """Delete the tagger, their posts, and the resources that nobody else has tagged."""
    posts = Post.objects.filter(resource=OuterRef("pk"), tagger__source=author.source_id)
    others = posts.exclude(tagger=author)
    while True:
        services.delete_resources(
            Resource.objects.filter(posts__tagger=author).exclude(Exists(others))
        )
        services.delete_posts(author)
        with transaction.atomic():
            # The lock waits for the tagger's concurrent saves, whose posts need another iteration.
            list(Tagger.objects.filter(pk=author.pk).select_for_update())
            if not author.posts.exists():
                author.delete()
                return
