"""Finding resources by text and by tags, and reading their tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.contrib.postgres.search import SearchQuery
from django.db.models import Exists, OuterRef, QuerySet

from recommender.normalization import make_search_form, make_tag_keys
from tagsite.catalog.models import SEARCH_WORDS, Assignment, Resource, Tag
from tagsite.core import db

MAX_TAGS = 10
MAX_WORD_LENGTH = 100

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: a word a character
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f])+")
_CASE_CHANGE = re.compile("(?<=[a-z])(?=[A-Z])")


def build_title_vector(title: str) -> str:
    """Return `title` as a tsvector. `HeavyRain_02` is found by heavy, rain, heavyrain and 02."""
    return " ".join(_extract_lexemes(f"{title} {_CASE_CHANGE.sub(' ', title)}"))


def build_description_vector(description: str) -> str:
    return " ".join(_extract_lexemes(description))


def filter_resources(
    resources: QuerySet[Resource], collection_id: int, *, title: str, tags: Sequence[str]
) -> QuerySet[Resource]:
    """Keep the resources that have all `tags` and match `title`.

    Each word of `title` must be a prefix of a word in the resource's title or description.
    """
    if prefixes := " & ".join(f"{lexeme}:*" for lexeme in _extract_lexemes(title)):
        query = _LiteralSearchQuery(prefixes)
        resources = resources.alias(words=SEARCH_WORDS).filter(words=query)
    elif title:
        resources = resources.filter(title__contains=title)
    if not (keys := make_tag_keys(tags)):
        return resources
    requested_tags = Tag.objects.filter_by_keys(collection_id, keys)
    if requested_tags.count() < len(keys):
        return resources.none()
    members = requested_tags.expand_alias_groups().values_list("pk", "canonical_id", "state")
    alias_groups = defaultdict(list)
    for tag_id, canonical_id, state in members:
        if tag_id == canonical_id and state == Tag.State.BLOCKED:
            return resources.none()
        alias_groups[canonical_id].append(tag_id)
    for tag_ids in alias_groups.values():
        # Literal ids let the planner start from the rarest tag.
        assignments = Assignment.objects.filter(post__resource=OuterRef("pk"), tag__in=tag_ids)
        resources = resources.filter(Exists(assignments))
    return resources


def match_text(
    resources: QuerySet[Resource], collection_id: int, *, text: str, tags: Sequence[str]
) -> list[QuerySet[Resource]]:
    """Match `text` as words, as one tag, and as a list of tags. Each also requires `tags`.

    The querysets stay separate because one OR condition could use neither index.
    """
    tagged = filter_resources(resources, collection_id, title="", tags=tags)
    tag_lists = {make_tag_keys(names) for names in ([text], text.split(","), text.split())}
    return [
        filter_resources(tagged, collection_id, title=text, tags=()),
        *(
            filter_resources(tagged, collection_id, title="", tags=keys)
            for keys in tag_lists
            if 0 < len(keys) <= MAX_TAGS
        ),
    ]


def get_tags_by_resource(
    resource_ids: Iterable[int], *, limit: int | None = None
) -> dict[int, list[Tag]]:
    """Return each resource's canonical tags, ordered by post count and then as entered."""
    tags: dict[int, list[Tag]] = {resource_id: [] for resource_id in resource_ids}
    rows = db.fetch_rows(
        """
        SELECT requested.id, assigned.id, assigned.name, assigned.uses
        FROM unnest(%(ids)s::bigint[]) AS requested(id), LATERAL (
            SELECT tag.id, tag.uses,
                coalesce(min(names ->> tag.key) FILTER (WHERE tag.uses = 0), tag.name) AS name
            FROM catalog_post post
            LEFT JOIN catalog_spelling spelling ON spelling.post_id = post.id
            JOIN catalog_assignment assignment ON assignment.post_id = post.id
            JOIN catalog_tag written ON written.id = assignment.tag_id
            JOIN catalog_tag tag ON tag.id = written.canonical_id
            WHERE post.resource_id = requested.id AND tag.state <> 'blocked'
            GROUP BY tag.id
            ORDER BY count(DISTINCT post.id) DESC, min(post.id), min(assignment.position)
            LIMIT %(limit)s
        ) AS assigned
        """,
        ids=list(tags),
        limit=limit,
    )
    for resource_id, tag_id, name, uses in rows:
        tags[resource_id].append(Tag(pk=tag_id, name=name, uses=uses))
    return tags


def _extract_lexemes(text: str) -> list[str]:
    words = (w.lower() if w.isascii() else make_search_form(w) for w in _WORD.findall(text))
    escaped = (word[:MAX_WORD_LENGTH].replace("\\", "\\\\").replace("'", "''") for word in words)
    return [f"'{word}'" for word in dict.fromkeys(escaped) if word]


class _LiteralSearchQuery(SearchQuery):
    """A tsquery that is not parsed, since PostgreSQL's parser splits words differently."""

    template = "%(expressions)s::tsquery"
