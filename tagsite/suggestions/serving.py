"""Serving one suggestion request: load the context, select a model, rank, filter."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import time
from typing import NamedTuple

from django.utils.translation import gettext as _

from recommender import Model, Suggestion, explanations
from recommender.embedding import Embedding
from recommender.normalization import make_tag_key, make_tag_keys, normalize_tag_name
from tagsite.suggestions import queries, snapshot_store
from tagsite.suggestions.history import History, attach_embeddings
from tagsite.suggestions.models import Snapshot
from tagsite.suggestions.post_filtering import SuggestionFilter

logger = logging.getLogger(__name__)

MAX_SUGGESTIONS = 100
# Ranked beyond a request's `limit`, to replace the tags that post-filtering removes.
SPARE_SUGGESTIONS = 10
HISTORY_REASONS = {
    explanations.USED_RECENTLY,
    explanations.USED_OFTEN,
    explanations.USED_BEFORE,
    explanations.SIMILAR_USER_IMAGES,
    explanations.SIMILAR_USER_AUDIO,
}


@dataclass(frozen=True, kw_only=True)
class SuggestionRequest:
    collection_id: int
    tags: Sequence[str] = ()
    title: str = ""
    description: str = ""  # plain text or HTML
    keywords: Sequence[str] = ()  # from the file's metadata
    embedding: Embedding | None = None  # of the file
    rejected: Sequence[str] = ()
    limit: int | None = None
    account_id: int | None = None
    tagger_id: int | None = None
    resource_id: int | None = None
    recommender_id: int | None = None  # None for the live recommender

    @cached_property
    def input_keys(self) -> list[str]:
        return list(make_tag_keys(self.tags))

    @cached_property
    def rejected_keys(self) -> list[str]:
        return list(make_tag_keys(self.rejected))


class ServedSuggestion(NamedTuple):
    tag_id: int | None
    key: str
    tag: str
    score: float
    reason: str
    chosen: bool
    # The log masks these two kinds, which can reveal what the user has not published.
    is_in_text: bool  # it occurs in the title, the keywords or the description
    is_private: bool  # it comes from the file's keywords, or only from private posts


@dataclass(frozen=True, kw_only=True)
class SuggestionResponse:
    suggestions: list[ServedSuggestion] = field(default_factory=list)
    method: str | None = None
    snapshot_id: int | None = None
    is_fallback: bool = False
    note: str | None = None  # why `suggestions` is empty


class ServingModel(NamedTuple):
    snapshot: Snapshot
    model: Model
    is_fallback: bool


def suggest(request: SuggestionRequest) -> SuggestionResponse:
    context = queries.load_context(
        request.collection_id,
        recommender_id=request.recommender_id,
        account_id=request.account_id,
        tagger_id=request.tagger_id,
        resource_id=request.resource_id,
        input_keys=request.input_keys,
        rejected_keys=request.rejected_keys,
    )
    excluded_keys = {
        *request.input_keys,
        *request.rejected_keys,
        *(member.key for member in context.alias_groups),
        *context.suppressed_keys,
    }
    # A rebuild may have deleted every candidate since the context was loaded.
    serving = _select_model(context.candidates) or get_serving_model(
        request.collection_id, request.recommender_id
    )
    ranking = _rank(serving, request, context, excluded_keys) if serving else []
    suggestions = _filter_ranking(ranking, request, context.history, excluded_keys)
    return SuggestionResponse(
        suggestions=suggestions,
        method=serving.snapshot.method if serving else None,
        snapshot_id=serving.snapshot.pk if serving else None,
        is_fallback=serving is None or serving.is_fallback,
        note=None if suggestions else _explain_empty_list(request, serving),
    )


def get_serving_model(collection_id: int, recommender_id: int | None = None) -> ServingModel | None:
    return _select_model(queries.load_candidates(collection_id, recommender_id))


def _select_model(candidates: queries.SnapshotCandidates) -> ServingModel | None:
    """Return the first candidate that can be loaded."""
    for snapshot in snapshot_store.filter_cached_snapshots(candidates.snapshots):
        try:
            if model := snapshot_store.load_model(snapshot):
                return ServingModel(snapshot, model, snapshot.pk != candidates.primary_id)
        except OSError as error:
            logger.warning("Could not read snapshot %s: %s", snapshot.pk, error)
    return None


def _rank(
    serving: ServingModel,
    request: SuggestionRequest,
    context: queries.SuggestionContext,
    excluded_keys: set[str],
) -> list[Suggestion]:
    # An input tag stands for its canonical tag, and for each alias made since the snapshot was.
    snapshot_keys: dict[str, list[str]] = {}
    for requested_key, key, aliased_at in context.alias_groups:
        if aliased_at is None or aliased_at >= serving.snapshot.started_at:
            snapshot_keys.setdefault(requested_key, []).append(key)
    posts = context.history.posts
    if request.embedding:
        posts = attach_embeddings(posts, request.embedding.encoder_id)
    try:
        return serving.model.suggest(
            tags=[key for tag in request.input_keys for key in snapshot_keys.get(tag, [tag])],
            title=" ".join([*request.keywords, request.title]).strip() or None,
            user=None if request.tagger_id is None else str(request.tagger_id),
            resource=None if request.resource_id is None else str(request.resource_id),
            time=time(),
            limit=request.limit and request.limit + SPARE_SUGGESTIONS,
            history=None if request.tagger_id is None else posts,
            exclude=excluded_keys,
            description=request.description or None,
            file=request.embedding,
        )
    except Exception:
        logger.exception("Snapshot %s failed to rank", serving.snapshot.pk)
        return []


def _filter_ranking(
    ranking: list[Suggestion], request: SuggestionRequest, history: History, excluded_keys: set[str]
) -> list[ServedSuggestion]:
    """Put the file's keywords first, and keep each visible canonical tag once."""
    keywords = {make_tag_key(keyword): normalize_tag_name(keyword) for keyword in request.keywords}
    keyword_suggestions = [
        Suggestion(key, 1.0, _("a keyword in the file"), chosen=True)
        for key in keywords
        if key and key not in excluded_keys
    ]
    ranking = _demote_tags(keyword_suggestions + ranking, history.often_rejected_keys)
    if request.limit is None:
        ranking = [suggestion for suggestion in ranking if suggestion.chosen]
    suggestion_filter = SuggestionFilter(
        request.collection_id,
        request.tagger_id,
        history,
        titles=[*request.keywords, request.title],
        description=request.description,
    )
    visible_tags = suggestion_filter.get_visible_tags(ranking)
    suggestions: dict[str, ServedSuggestion] = {}
    for key, score, reason, chosen in ranking:
        if len(suggestions) == (request.limit or MAX_SUGGESTIONS):
            break
        if (tag := visible_tags.get(key)) is None or tag.key in suggestions:
            continue
        is_in_text = suggestion_filter.is_in_text(key)
        is_only_private = key in history.private_keys
        if is_only_private and not is_in_text and (not tag.is_public or reason in HISTORY_REASONS):
            reason = _("%s (only from your private posts)") % reason
        suggestions[tag.key] = ServedSuggestion(
            tag_id=tag.id,
            key=tag.key,
            tag=tag.name if tag.id else keywords.get(key, key),
            score=score,
            reason=reason,
            chosen=chosen,
            is_in_text=is_in_text,
            is_private=key in keywords or is_only_private,
        )
    return list(suggestions.values())


def _demote_tags(ranking: list[Suggestion], keys: set[str]) -> list[Suggestion]:
    """Mark the suggestions with these `keys` as not chosen, and move them below the cutoff."""
    demoted = (item._replace(chosen=False) if item.tag in keys else item for item in ranking)
    return sorted(demoted, key=lambda item: not item.chosen)


def _explain_empty_list(request: SuggestionRequest, serving: ServingModel | None) -> str:
    if serving is None:
        return _("No model has been built yet. You can still add tags and save.")
    if not request.input_keys:
        return _("Add a tag to get suggestions.")
    return _("Nothing more is known to go with these tags yet.")
