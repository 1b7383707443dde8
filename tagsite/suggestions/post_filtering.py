"""Filtering a ranking by the current vocabulary, which may be newer than the snapshot."""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from recommender import Suggestion
from recommender.datasets.subjects import load_subjects
from recommender.explanations import is_from_file
from recommender.normalization import make_search_form
from tagsite.catalog.models import Tag
from tagsite.core import prepared
from tagsite.suggestions.history import HISTORY_SIZE, LATEST_POSTS, History

# A tag without a public use gets the tagger's own spelling, never another user's.
_CANONICAL_TAGS = f"""
    SELECT ranked.key, tag.id, tag.key, coalesce(
        CASE WHEN tag.uses > 0 THEN tag.name END,
        (
            SELECT names ->> tag.key FROM ({LATEST_POSTS}) AS post, LATERAL (
                SELECT names FROM catalog_spelling WHERE post_id = post.id LIMIT 1
            ) AS spelling
            WHERE names ? tag.key LIMIT 1
        ),
        tag.key
    ), tag.uses, tag.state
    FROM catalog_tag ranked
    JOIN catalog_tag tag ON tag.id = ranked.canonical_id
    WHERE ranked.collection_id = %(collection)s AND ranked.key = ANY(%(keys)s::text[])
"""

_get_search_form = lru_cache(maxsize=2**13)(make_search_form)


class VisibleTag(NamedTuple):
    id: int | None  # None for a built-in subject or a word of the request that is not a public tag
    key: str
    name: str
    is_public: bool


class SuggestionFilter:
    """Decides which tags one user may be shown."""

    def __init__(
        self,
        collection_id: int,
        tagger_id: int | None,
        history: History,
        *,
        titles: list[str],
        description: str,
    ) -> None:
        self._collection_id, self._tagger_id = collection_id, tagger_id
        self._history = history
        # Normalised one by one: the time grows with the square of a run of combining marks.
        self._search_text = "".join(map(make_search_form, titles))
        self._description = description.casefold()  # Too long to normalise in every request.

    def get_visible_tags(self, ranking: list[Suggestion]) -> dict[str, VisibleTag]:
        """Return the canonical tag for each key in `ranking` that the user may see."""
        if not ranking:
            return {}
        rows = prepared.fetch_rows(
            _CANONICAL_TAGS,
            collection=self._collection_id,
            tagger=self._tagger_id,
            resource=None,
            history_size=HISTORY_SIZE,
            keys=[suggestion.tag for suggestion in ranking],
        )
        tags_by_key = {row[0]: row[1:] for row in rows}
        visible_tags = {}
        for key, _score, reason, _chosen in ranking:
            unknown_tag = (None, key, key, 0, Tag.State.ALLOWED)
            tag_id, canonical_key, name, use_count, state = tags_by_key.get(key, unknown_tag)
            if state != Tag.State.ALLOWED:
                continue
            if use_count or canonical_key in self._history_keys:
                visible_tags[key] = VisibleTag(tag_id, canonical_key, name, use_count > 0)
            elif self.is_in_text(key) or (is_from_file(reason) and key in _load_subject_keys()):
                # Without an id, so as not to reveal that another user has it as a private tag.
                visible_tags[key] = VisibleTag(None, key, key, is_public=False)
        return visible_tags

    def is_in_text(self, key: str) -> bool:
        is_in_title = bool(self._search_text) and _get_search_form(key) in self._search_text
        return is_in_title or key in self._description

    @cached_property
    def _history_keys(self) -> set[str]:
        return {key for post in self._history.posts for key in post.tags}


@cache
def _load_subject_keys() -> frozenset[str]:
    return frozenset(load_subjects())
