"""One batch of an import: COPY into a temporary table, then a few set-based statements."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice
from math import isnan
from typing import NamedTuple

import numpy as np
from django.db import connection

from recommender import Folksonomy
from recommender.structures import gather_row_indices
from tagsite.catalog import external, search
from tagsite.catalog.models import Source
from tagsite.core import db

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Each staged post with the stored rows that it matches. LATERAL forces an index lookup for each
# row, because during a long import the planner's statistics are too stale for joins.
COMPARISON_QUERY = """
    SELECT post_index, staged.time, staged.tag_ids,
        resource.id AS resource_id, tagger.id AS tagger_id, stored.id AS old_id,
        staged.title NOT IN ('', resource.title)
            OR staged.description NOT IN ('', resource.description)
            OR staged.is_private > resource.is_private AS changes_resource,
        (stored.time, stored.tag_ids) IS DISTINCT FROM (staged.time, staged.tag_ids)
            AND (stored.time > greatest(%(first_import)s, staged.time)) IS NOT TRUE AS changes_post
    FROM staged LEFT JOIN LATERAL (
        SELECT id, title, description, is_private FROM catalog_resource
        WHERE source_id = %(source)s AND external_id = staged.resource LIMIT 1
    ) AS resource ON true LEFT JOIN LATERAL (
        SELECT id FROM catalog_tagger
        WHERE source_id = %(source)s AND external_id = staged.tagger LIMIT 1
    ) AS tagger ON true LEFT JOIN LATERAL (
        SELECT id, time, ARRAY(
            SELECT tag_id FROM catalog_assignment WHERE post_id = post.id ORDER BY position
        ) AS tag_ids
        FROM catalog_post post WHERE resource_id = resource.id AND tagger_id = tagger.id LIMIT 1
    ) AS stored ON true
    ORDER BY post_index
"""


class ImportCounts(NamedTuple):
    """The counts of rows that an import added or changed."""

    resources: int = 0
    posts: int = 0
    assignments: int = 0
    made_private: int = 0  # a subset of `resources`


class StagedWriter:
    """Writes batches of `posts`, given by their indices, into `source`."""

    def __init__(self, source: Source, posts: Folksonomy, tag_ids: Iterable[int]) -> None:
        """`tag_ids` gives the stored id of each of the folksonomy's tags."""
        self.source, self.posts = source, posts
        self.tag_ids = list(map(str, tag_ids))
        self.users = [*posts.users, ""]  # UNKNOWN is -1, so it indexes the empty id.
        self.has_analysed = False
        self.query_parameters = {
            "collection": source.collection_id,
            "source": source.pk,
            "first_import": source.created_at,
        }

    def find_changed_posts(self, indices: list[int]) -> dict[int, int | None]:
        """Return post index -> stored resource id for the posts that differ. Takes no locks."""
        self._copy_to_staging_table(indices, with_words=False)
        rows = db.fetch_rows(
            f"""
            SELECT post_index, resource_id FROM ({COMPARISON_QUERY}) AS compared
            WHERE changes_post OR changes_resource
            """,
            **self.query_parameters,
        )
        db.execute("DROP TABLE staged")
        return dict(rows)

    def lock_taggers(self, indices: list[int]) -> None:
        """Create the posts' missing taggers, and lock all of them against deletion."""
        external.ensure_taggers(self.source, self._get_external_user_ids(indices))

    def write(self, indices: list[int]) -> ImportCounts:
        """Write one batch. `lock_taggers` must have been called for it."""
        self._copy_to_staging_table(indices, with_words=True)
        written_ids, made_private = self._write_resources()
        post_count, assignment_count = self._write_posts()
        db.execute("DROP TABLE staged, changed")
        if not self.has_analysed:
            # After a removal the table can seem empty, and each check would scan `post_latest`.
            db.execute("ANALYZE catalog_post (id)")
            self.has_analysed = True
        # Checked now rather than at commit, when the collection's lock would block saves.
        connection.check_constraints()
        return ImportCounts(
            len({*written_ids, *made_private}), post_count, assignment_count, len(made_private)
        )

    def _get_external_user_ids(self, indices: list[int]) -> list[str]:
        return [self.users[user] for user in self.posts.user_ids[indices].tolist()]

    def _copy_to_staging_table(self, indices: list[int], *, with_words: bool) -> None:
        db.execute(
            """
            CREATE TEMPORARY TABLE staged (
                post_index int, tagger text, resource text, time timestamptz,
                title text, title_words tsvector, description text, description_words tsvector,
                is_private bool, tag_ids bigint[]
            )
            """
        )
        posts = self.posts
        titles = [posts.titles[index] or "" for index in indices]
        descriptions = [
            (posts.descriptions[index] if posts.descriptions else None) or "" for index in indices
        ]
        no_words = [""] * len(indices)
        times = posts.times[indices].tolist()
        assignments, sizes = gather_row_indices(posts.offsets, np.array(indices))
        tag_ids = map(self.tag_ids.__getitem__, posts.tag_ids[assignments].tolist())
        columns = (
            indices,
            self._get_external_user_ids(indices),
            [posts.resources[resource] for resource in posts.resource_ids[indices].tolist()],
            [None if isnan(time) else EPOCH + timedelta(seconds=time) for time in times],
            titles,
            map(search.build_title_vector, titles) if with_words else no_words,
            descriptions,
            map(search.build_description_vector, descriptions) if with_words else no_words,
            posts.private[indices].tolist(),
            ["{" + ",".join(islice(tag_ids, size)) + "}" for size in sizes.tolist()],
        )
        with connection.cursor() as cursor, cursor.copy("COPY staged FROM STDIN") as copy:
            for row in zip(*columns, strict=True):
                copy.write_row(row)

    def _write_resources(self) -> tuple[list[int], list[int]]:
        """Return the ids of the added or edited resources, and of those made private."""
        db.execute("ANALYZE staged (resource)")
        written_ids = db.fetch_column(
            """
            INSERT INTO catalog_resource AS old (
                collection_id, source_id, external_id, title, title_words,
                description, description_words, is_private, is_draft
            )
            SELECT %(collection)s, %(source)s, resource, title, title_words,
                description, description_words, is_private, false
            FROM staged WHERE post_index IN (SELECT min(post_index) FROM staged GROUP BY resource)
            ORDER BY post_index
            ON CONFLICT (source_id, external_id) DO UPDATE SET
                title = coalesce(nullif(excluded.title, ''), old.title),
                title_words = CASE excluded.title
                    WHEN '' THEN old.title_words ELSE excluded.title_words END,
                description = coalesce(nullif(excluded.description, ''), old.description),
                description_words = CASE excluded.description
                    WHEN '' THEN old.description_words ELSE excluded.description_words END
            WHERE excluded.title NOT IN ('', old.title)
                OR excluded.description NOT IN ('', old.description)
            RETURNING id
            """,
            **self.query_parameters,
        )
        made_private = db.fetch_column(
            """
            UPDATE catalog_resource SET is_private = true
            WHERE NOT is_private AND id = ANY(ARRAY(
                SELECT (SELECT id FROM catalog_resource
                        WHERE source_id = %(source)s AND external_id = resource)
                FROM staged WHERE is_private
            ))
            RETURNING id
            """,
            **self.query_parameters,
        )
        return written_ids, made_private

    def _write_posts(self) -> tuple[int, int]:
        """Return the counts of posts and assignments written."""
        post_count = db.execute(
            f"""
            CREATE TEMPORARY TABLE changed AS
            SELECT *, nextval('catalog_post_id_seq') AS new_id
            FROM ({COMPARISON_QUERY}) AS compared WHERE changes_post
            """,
            **self.query_parameters,
        )
        db.execute("DELETE FROM catalog_post WHERE id = ANY(ARRAY(SELECT old_id FROM changed))")
        db.execute(
            """
            INSERT INTO catalog_post (id, resource_id, tagger_id, time, tag_keys)
            SELECT new_id, resource_id, tagger_id, time, ARRAY(
                SELECT (SELECT key FROM catalog_tag WHERE id = tag_id) FROM unnest(tag_ids) tag_id
            ) FROM changed
            """
        )
        assignment_count = db.execute(
            """
            INSERT INTO catalog_assignment (post_id, tag_id, position, origin)
            SELECT new_id, tag.id, tag.position - 1, 'imported'
            FROM changed, unnest(tag_ids) WITH ORDINALITY AS tag(id, position)
            """
        )
        return post_count, assignment_count
