"""Creating, naming and deleting tags."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Exists, OuterRef

from recommender.normalization import MAX_TAG_LENGTH, make_search_form, make_tag_key
from tagsite.catalog.models import Assignment, Tag
from tagsite.core import db


def get_stored_search_form(text: str) -> str:
    # Unicode decomposition can make a name longer than an index entry may be.
    return make_search_form(text)[:MAX_TAG_LENGTH]


def index_names_by_key(names: Iterable[str]) -> dict[str, str]:
    """Map each tag key to its first spelling in `names`."""
    return {make_tag_key(name): name for name in reversed(list(names))}


def ensure_tags(collection_id: int, names: Iterable[str]) -> dict[str, int]:
    """Create the missing tags, and return each tag's id by key. Requires a transaction."""
    names_by_key = index_names_by_key(names)
    keys = sorted(names_by_key)
    return db.ensure_locked_rows(
        keys,
        select="""
            SELECT key, id FROM catalog_tag
            WHERE collection_id = %(collection)s AND key = ANY(%(keys)s::text[]) FOR KEY SHARE
        """,
        insert="""
            INSERT INTO catalog_tag (collection_id, key, name, search)
            SELECT %(collection)s, new.*
            FROM unnest(%(keys)s::text[], %(names)s::text[], %(searches)s::text[]) AS new
            ON CONFLICT (collection_id, key) DO NOTHING
        """,
        collection=collection_id,
        names=[names_by_key[key] for key in keys],
        searches=[get_stored_search_form(key) for key in keys],
    )


def lock_tags(tag_ids: Iterable[int]) -> set[int]:
    """Lock tags against deletion until the transaction ends, and return those that exist."""
    query = "SELECT id FROM catalog_tag WHERE id = ANY(%(ids)s::bigint[]) FOR KEY SHARE"
    return set(db.fetch_column(query, ids=list(tag_ids)))


def set_initial_names(collection_id: int, names: Sequence[str]) -> None:
    """Name the tags that have no public use yet. Call it before these uses are counted.

    Requires `revisions.lock_collection`.
    """
    names_by_key = index_names_by_key(names)
    db.execute(
        """
        UPDATE catalog_tag tag SET name = new.name
        FROM unnest(%(keys)s::text[], %(names)s::text[]) AS new(key, name)
        WHERE collection_id = %(collection)s AND tag.key = new.key COLLATE "C"
          AND uses = 0 AND alias_of_id IS NULL AND state <> 'blocked' AND tag.name <> new.name
          AND fixed_name = ''
        """,
        collection=collection_id,
        keys=list(names_by_key),
        names=list(names_by_key.values()),
    )


def delete_unused_tags(tag_ids: Collection[int]) -> None:
    """Delete the tags among `tag_ids` that have no rule and that no row references."""
    is_assigned = Exists(Assignment.objects.filter(tag=OuterRef("pk")))
    candidates = Tag.objects.filter(
        ~is_assigned, pk__in=tag_ids, state=Tag.State.ALLOWED, alias_of=None
    )
    # A locked tag is about to be used by a save that has not committed yet.
    locked_ids = list(candidates.select_for_update(skip_locked=True).values_list("pk", flat=True))
    if locked_ids:
        # The second check also sees a save that committed just before the lock was acquired.
        db.filter_unreferenced(Tag.objects.filter(pk__in=locked_ids)).delete()
