"""The collection, tagger and resource that an API request refers to."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

from recommender.embedding import Embedding
from tagsite.accounts.models import User
from tagsite.apikeys import keys, signatures
from tagsite.catalog import external
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Key, Resource, Tagger
from tagsite.core import prepared
from tagsite.embeddings.queries import decode_if_current
from tagsite.research.event_log.writer import TaggingContext
from tagsite.research.models import Tagging

# Starts the external id of an unverified tagger who sent no `user`.
ANONYMOUS_PREFIX = "tagging:"

_EXTERNAL_CONTEXT = """
    SELECT collection.slug, tagger.id, resource.id, signing_keys.*, (
        SELECT id FROM catalog_tagger WHERE external_id = %(unverified_id)s AND source_id = (
            SELECT id FROM catalog_source
            WHERE collection_id = collection.id AND name = %(unverified_source)s
        )
    )
    FROM catalog_collection collection
    LEFT JOIN catalog_source source
        ON source.collection_id = collection.id AND source.name = %(source)s AND %(is_verified)s
    LEFT JOIN catalog_tagger tagger
        ON tagger.source_id = source.id AND tagger.external_id = nullif(%(user)s, '')
    LEFT JOIN catalog_resource resource
        ON resource.source_id = source.id AND resource.external_id = %(resource)s
    CROSS JOIN (
        SELECT array_agg(sealed_signing_key), array_agg(digest) FROM catalog_key
        WHERE collection_id = %(collection)s AND source_name = %(source)s
            AND kind = 'secret' AND revoked_at IS NULL
    ) AS signing_keys
    WHERE collection.id = %(collection)s
"""


@dataclass(frozen=True, kw_only=True)
class RequestContext(ABC):
    collection_id: int
    tagger_id: int | None  # None until the user's first save or logged request
    resource_id: int | None
    # These two are set only for a resource of this site.
    embedding: Embedding | None = None

    @abstractmethod
    def ensure_tagger(self) -> Tagger:
        """Get or create the user's tagger."""

    @abstractmethod
    def get_tagging_context(self, tagging_id: UUID | None) -> TaggingContext | None:
        """Return the ids to log under, or None without a `tagging_id` or research consent."""


@dataclass(frozen=True, kw_only=True)
class LocalRequestContext(RequestContext):
    """A user of this site's pages or extension, signed in or not."""

    account: User | None
    client: str

    def ensure_tagger(self) -> Tagger:
        taggers = Tagger.objects
        return taggers.get_or_create(collection_id=self.collection_id, account=self.account)[0]

    def get_tagging_context(self, tagging_id: UUID | None) -> TaggingContext | None:
        if tagging_id is None or self.account is None or not self.account.has_research_consent:
            return None
        return TaggingContext(
            tagging_id=tagging_id,
            collection_id=self.collection_id,
            tagger_id=self.tagger_id or self.ensure_tagger().pk,
            resource_id=self.resource_id,
            client=self.client,
            is_staff=self.account.is_staff,
        )


@dataclass(frozen=True, kw_only=True)
class ExternalRequestContext(RequestContext):
    """A user of another site, which sends a tagging id only with the user's consent."""

    source_name: str
    user: str
    is_verified: bool  # by a secret key or a signature
    unverified_tagger_id: int | None  # the tagger of this user's unsigned requests

    def ensure_tagger(self) -> Tagger:
        return external.ensure_tagger(self.collection_id, self.source_name, self.user)

    def get_tagging_context(self, tagging_id: UUID | None) -> TaggingContext | None:
        if tagging_id is None:
            return None
        if self.user and self.is_verified:
            tagger_id = self.tagger_id or self.ensure_tagger().pk
        else:
            external_id = _get_unverified_id(self.user, tagging_id)
            tagger_id = (
                self.unverified_tagger_id
                or external.ensure_tagger(self.collection_id, keys.VISITORS, external_id).pk
            )
        return self.create_tagging_context(tagging_id, tagger_id)

    def create_tagging_context(self, tagging_id: UUID, tagger_id: int) -> TaggingContext:
        return TaggingContext(
            tagging_id=tagging_id,
            collection_id=self.collection_id,
            tagger_id=tagger_id,
            resource_id=self.resource_id,
            client=Tagging.Client.EMBEDDED,
        )

    def get_unverified_taggers(self, taggings: QuerySet[Tagging]) -> QuerySet[Tagger]:
        """Return the user's tagger for unsigned requests, and the anonymous ones of `taggings`."""
        anonymous = Q(external_id__startswith=ANONYMOUS_PREFIX, pk__in=taggings.values("tagger"))
        return Tagger.objects.filter(
            Q(external_id=_get_unverified_id(self.user, None)) | anonymous,
            source__collection=self.collection_id,
            source__name=keys.VISITORS,
        )


def get_request_context(request: Request, data: Mapping[str, Any]) -> RequestContext:
    """Raise NotFound for what the user may not see, exactly as if it did not exist."""
    key = request.auth if isinstance(request.auth, Key) else None
    if key and data.get("resource") is not None:
        raise ValidationError({"resource": _("`resource` cannot be used with a key or token.")})
    if key and key.collection_id:
        return get_external_context(key, data)
    account = request.user if isinstance(request.user, User) else None
    rows = prepared.fetch_rows(
        _build_local_context_query(),
        slug=data.get("collection") or DEFAULT_COLLECTION,
        account=account and account.pk,
        resource=data.get("resource"),
    )
    if not rows:
        raise NotFound({"collection": _("There is no open collection with this slug.")})
    [(collection_id, tagger_id, resource_id, encoder_id, vector)] = rows
    if resource_id != data.get("resource"):
        raise NotFound({"resource": _("There is no such resource.")})
    return LocalRequestContext(
        collection_id=collection_id,
        tagger_id=tagger_id,
        resource_id=resource_id,
        embedding=decode_if_current(encoder_id, vector),
        account=account,
        client=Tagging.Client.EXTENSION if key else Tagging.Client.PAGE,
    )


def get_external_context(key: Key, data: Mapping[str, Any]) -> ExternalRequestContext:
    """Unverified ids are never looked up, so no response depends on them."""
    assert key.collection_id
    user, external_id = data.get("user") or "", data.get("external_id") or ""
    signature = data.get("signature") if key.kind == Key.Kind.PUBLIC else None
    is_verified = key.kind == Key.Kind.SECRET or bool(signature)
    if is_verified and (user or external_id):
        keys.assign_source(key)
    [row] = prepared.fetch_rows(
        _EXTERNAL_CONTEXT,
        collection=key.collection_id,
        source=key.source_name,
        is_verified=is_verified,
        user=user,
        resource=external_id,
        unverified_id=_get_unverified_id(user, data.get("tagging")),
        unverified_source=keys.VISITORS,
    )
    slug, tagger_id, resource_id, encrypted_keys, digests, unverified_tagger_id = row
    if data.get("collection", slug) != slug:
        raise NotFound({"collection": _("The key belongs to another collection.")})
    if signature:
        signing_keys = zip(encrypted_keys or (), digests or (), strict=True)
        signatures.verify_signature(signature, user, external_id, signing_keys)
    return ExternalRequestContext(
        collection_id=key.collection_id,
        tagger_id=tagger_id,
        resource_id=resource_id,
        source_name=key.source_name,
        user=user,
        is_verified=is_verified,
        unverified_tagger_id=unverified_tagger_id,
    )


@cache
def _build_local_context_query() -> str:
    visible_resources = Resource.objects.filter_visible_to(prepared.create_placeholder("account"))
    return f"""
        SELECT collection.id, (
            SELECT id FROM catalog_tagger
            WHERE collection_id = collection.id AND account_id = %(account)s
        ), resource.id, embedding.encoder_id, embedding.vector
        FROM catalog_collection collection
        LEFT JOIN ({prepared.compile_queryset(visible_resources)}) AS resource
            ON resource.id = %(resource)s AND resource.collection_id = collection.id
        LEFT JOIN embeddings_uploadembedding embedding ON embedding.upload_id = resource.id
        WHERE collection.slug = %(slug)s AND collection.is_open
    """


def _get_unverified_id(user: str, tagging_id: UUID | None) -> str:
    return hashlib.sha256(user.encode()).hexdigest() if user else f"{ANONYMOUS_PREFIX}{tagging_id}"
