"""The steps of a file's import and removal that the commands and the admin pages share."""

from collections.abc import Callable
from contextlib import nullcontext

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from recommender.reading import ReadOptions, ReadResult
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection, Resource, Source, Tagger
from tagsite.core import db


def find_source_name(collection: Collection, file_name: str, sha256: str) -> str | None:
    """Return the name of the source with this `sha256`, or else `file_name`.

    Return None if another file was imported as `file_name`, since this may or may not update it.
    """
    sources = Source.objects.filter(collection=collection.pk)
    if same_content := sources.filter(sha256=sha256).first():
        return same_content.name
    return None if sources.filter(name=file_name).exists() else file_name


def describe_counts(result: ReadResult) -> str:
    posts = result.posts
    return (
        f"Read {len(posts):,} posts: {len(posts.users):,} users, {len(posts.resources):,} "
        f"resources, {len(posts.tags):,} tags, {len(posts.tag_ids):,} assignments."
    )


def describe_audience(collection: Collection, private_count: int) -> list[str]:
    lines = [
        "Who can see it: anyone who can reach this site sees its titles, descriptions and tags."
        if collection.is_open
        else "Who can see it: only admins and holders of its keys; the collection is closed."
    ]
    if private_count:
        lines.append(
            f"{private_count:,} posts are private: nobody sees them, and no model uses them."
        )
    return lines


def save_result(
    collection: Collection,
    source_name: str,
    result: ReadResult,
    options: ReadOptions,
    progress: Callable[[float], None],
) -> list[str]:
    """Import all posts or none, and return a report. An unsaved `collection` is saved with them."""
    identical_imports = Source.objects.filter(
        collection=collection.pk,
        name=source_name,
        sha256=result.sha256,
        read_options=options.fingerprint,
    )
    if identical_imports.exists():
        # Importing it again would revert later edits and deletions.
        return ["This file has been imported already, so nothing was added."]
    is_new = collection.pk is None
    with transaction.atomic() if is_new else nullcontext():
        if is_new:
            collection.save()
        had_starter = collection.sources.filter(is_synthetic=True).exists()
        added = importer.import_posts(
            collection,
            result.posts,
            source_name=source_name,
            spellings=result.spellings,
            sha256=result.sha256,
            read_options=options.fingerprint,
            progress=progress,
        )
    lines = [
        f"Added or changed {added.resources:,} resources, {added.posts:,} posts "
        f"and {added.assignments:,} assignments."
    ]
    return [*lines, "The synthetic starter data was removed."] if had_starter else lines


def get_removable_sources(collection: Collection) -> QuerySet[Source]:
    """Exclude sources that hold only taggers in use, such as that of approved proposals."""
    resources = Resource.objects.filter(source=OuterRef("pk"))
    # A removal that was killed during its cleanup leaves these.
    idle_taggers = db.filter_unreferenced(Tagger.objects.filter(source=OuterRef("pk")))
    return collection.sources.filter(Exists(resources) | Exists(idle_taggers)).order_by("name")


def remove_import(source: Source) -> str:
    """Remove what was imported into `source`, and return a report."""
    return f"Removed {importer.remove_source(source):,} resources, with their posts and taggers."
