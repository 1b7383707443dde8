"""Statistics for a tag's page and a merge's preview, sampled for a frequent tag."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from math import ceil
from typing import NamedTuple

from tagsite.catalog.models import Resource, Tag
from tagsite.core import db

SAMPLE_SIZE = 2000
MAX_COOCCURRING_TAGS = 20
MAX_RESOURCES = 8
MAX_MONTHS = 36
MAX_YEARS = 40


class Period(NamedTuple):
    label: str
    posts: int


@dataclass
class PostSample:
    """About one in `step` of the public posts that carry a tag or an alias of it."""

    tag: Tag
    step: int
    post_ids: list[int]
    resource_ids: list[int]
    months: list[date]

    @classmethod
    def from_tag(cls, tag: Tag) -> PostSample:
        step = max(ceil(tag.uses / SAMPLE_SIZE), 1)
        rows = db.fetch_rows(
            """
            SELECT sampled.post_id, post.resource_id, date_trunc('month', post.time)::date
            FROM (
                SELECT DISTINCT post_id FROM catalog_assignment
                WHERE tag_id = ANY(%(alias_group)s) AND hashint8(post_id) %% %(step)s = 0
            ) AS sampled, LATERAL (
                SELECT resource_id, time FROM catalog_post WHERE id = sampled.post_id
                  AND (SELECT is_public FROM catalog_resource WHERE id = resource_id)
                LIMIT 1
            ) AS post
            """,
            alias_group=_get_alias_group_ids(tag),
            step=step,
        )
        return cls(
            tag,
            step,
            post_ids=[post_id for post_id, _, _ in rows],
            resource_ids=sorted({resource_id for _, resource_id, _ in rows}),
            months=[month for _, _, month in rows if month],
        )

    def count_by_period(self) -> list[Period]:
        """Posts by month or, over a long span, by year. Posts without a time are left out."""
        counts = Counter(12 * month.year + month.month - 1 for month in self.months)
        if not counts:
            return []
        first, last = min(counts), max(counts)
        if last - first < MAX_MONTHS:
            span = range(min(first, last - 11), last + 1)
            return [Period(f"{n // 12}-{n % 12 + 1:02}", counts[n] * self.step) for n in span]
        by_year = Counter(month.year for month in self.months)
        years = range(first // 12, last // 12 + 1)[-MAX_YEARS:]
        return [Period(str(year), by_year[year] * self.step) for year in years]

    def find_cooccurring_tags(self) -> list[tuple[Tag, float]]:
        """The tags most often on the same post, each with the share of posts that have it."""
        # A resource that many people tag has many posts.
        post_ids = self.post_ids[:: ceil(len(self.post_ids) / SAMPLE_SIZE) or 1]
        rows = db.fetch_rows(
            """
            SELECT tag.id, tag.name, counted.posts FROM (
                SELECT count(DISTINCT post_id) AS posts,
                    (SELECT canonical_id FROM catalog_tag WHERE id = tag_id) AS id
                FROM unnest(%(posts)s::bigint[]) AS post(id), LATERAL (
                    SELECT post_id, tag_id FROM catalog_assignment WHERE post_id = post.id OFFSET 0
                ) AS assignment
                GROUP BY 2 ORDER BY 1 DESC, 2 LIMIT %(limit)s + 1
            ) AS counted JOIN catalog_tag tag USING (id)
            WHERE tag.id <> %(tag)s ORDER BY posts DESC, tag.key
            """,
            posts=post_ids,
            tag=self.tag.pk,
            limit=MAX_COOCCURRING_TAGS,
        )
        return [(Tag(pk=pk, name=name), posts / len(post_ids)) for pk, name, posts in rows]

    def list_resources(self) -> list[Resource]:
        newest = Resource.objects.filter(pk__in=self.resource_ids[-MAX_RESOURCES:], is_public=True)
        return list(newest.order_by("-pk"))


class Overlap(NamedTuple):
    resources: int
    is_exact: bool


def estimate_overlap(one: Tag, another: Tag) -> Overlap:
    """Count the public resources that have both tags, from a sample of the rarer one's."""
    rarer, commoner = sorted([one, another], key=lambda tag: tag.uses)
    sample = PostSample.from_tag(rarer)
    [(both,)] = db.fetch_rows(
        """
        SELECT count(*) FROM unnest(%(resources)s::bigint[]) AS resource(id) WHERE (
            SELECT true FROM catalog_post post WHERE resource_id = resource.id AND (
                SELECT true FROM catalog_assignment
                WHERE post_id = post.id AND tag_id = ANY(%(alias_group)s) LIMIT 1
            ) LIMIT 1
        )
        """,
        resources=sample.resource_ids,
        alias_group=_get_alias_group_ids(commoner),
    )
    return Overlap(round(rarer.uses * both / max(len(sample.resource_ids), 1)), sample.step == 1)


def _get_alias_group_ids(tag: Tag) -> list[int]:
    return list(Tag.objects.filter(canonical_id=tag.pk).values_list("pk", flat=True))
