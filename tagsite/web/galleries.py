"""The lists of resources that pages show, and the tiles that stand for their items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.http import urlencode

from tagsite.api.serializers.files import serialize_file
from tagsite.catalog import pagination, search
from tagsite.catalog.models import Collection, Resource, Tag, Tagger
from tagsite.suggestions import similarity
from tagsite.web.forms import SearchForm

MAX_TAGS_PER_TILE = 8
# More than a page, because drafts and matches without the requested tags are dropped afterwards.
MAX_IMAGE_MATCHES = 200
# The CSP forbids inline styles, so gallery.css has one rule for each of these widths.
# A tile's height is 12 in the same unit.
TILE_HEIGHT, MIN_TILE_WIDTH, MAX_TILE_WIDTH = 12, 6, 32
AUDIO_TILE_WIDTH, DEFAULT_TILE_WIDTH = 21, 16


@dataclass(frozen=True)
class Gallery:
    """The union of `querysets`, newest first."""

    collection: Collection
    querysets: Sequence[QuerySet[Resource]]
    # The query parameters from which a resource's page rebuilds this gallery.
    parameters: Mapping[str, str] = field(default_factory=dict)
    form: SearchForm | None = None
    omits_synthetic: bool = False
    # The search's words, and the resources that meet its other conditions.
    text: str = ""
    candidates: QuerySet[Resource] | None = None

    @classmethod
    def from_recent(cls, collection: Collection) -> Self:
        """Public resources, without the synthetic starter data."""
        synthetic_sources = list(collection.sources.filter(is_synthetic=True))
        resources = collection.resources.filter(is_public=True).exclude(
            source__in=synthetic_sources
        )
        return cls(collection, [resources], omits_synthetic=bool(synthetic_sources))

    @classmethod
    def from_search(cls, collection: Collection, query: Mapping[str, Any]) -> Self:
        resources = collection.resources.filter(is_public=True)
        return cls._from_form(collection, resources, "search", query)

    @classmethod
    def from_own(
        cls, collection: Collection, account_id: int | None, query: Mapping[str, Any]
    ) -> Self:
        """The account's saved uploads, private ones included."""
        owner = (
            account_id and Tagger.objects.filter(collection=collection, account=account_id).first()
        )
        resources = owner.resources.filter(is_draft=False) if owner else Resource.objects.none()
        return cls._from_form(collection, resources, "mine", query)

    @classmethod
    def from_resource_page(cls, request: HttpRequest, resource: Resource) -> Self:
        """The gallery from which the user opened `resource`."""
        name = request.GET.get("in")
        if name == "search":
            return cls.from_search(resource.collection, request.GET)
        if not resource.is_public or (name == "mine" and resource.is_owned_by(request.user.pk)):
            return cls.from_own(resource.collection, request.user.pk, request.GET)
        return cls.from_recent(resource.collection)

    @classmethod
    def _from_form(
        cls,
        collection: Collection,
        resources: QuerySet[Resource],
        name: str,
        query: Mapping[str, Any],
    ) -> Self:
        form = SearchForm(query, label_suffix="")
        if not form.is_valid():
            return cls(collection, [], form=form)
        text, tags = form.cleaned_data["q"], form.cleaned_data["tags"]
        querysets = search.match_text(resources, collection.pk, text=text, tags=tags)
        parameters = {"in": name} | {key: query[key] for key in form.fields if query.get(key)}
        candidates = search.filter_resources(resources, collection.pk, title="", tags=tags)
        return cls(collection, querysets, parameters, form, text=text, candidates=candidates)

    @property
    def query_string(self) -> str:
        return f"?{urlencode(self.parameters)}" if self.parameters else ""

    def search_images(self, account_id: int | None, limit: int) -> list[Resource]:
        """Return the `candidates` that show `text`, best first. Raise EncoderUnavailableError."""
        if self.candidates is None:
            return []
        is_own = self.parameters["in"] == "mine"
        matches = similarity.search_images(
            self.collection.pk, self.text, account_id if is_own else None, MAX_IMAGE_MATCHES, is_own
        )
        allowed = self.candidates.filter(pk__in=[match.pk for match in matches])
        allowed_ids = set(allowed.values_list("pk", flat=True))
        return [match for match in matches if match.pk in allowed_ids][:limit]

    def get_neighbor_ids(self, resource_id: int) -> tuple[int | None, int | None]:
        """Return the ids of the next newer and the next older resource."""
        newer_ids = pagination.fetch_ids(self.querysets, 1, after=resource_id)
        older_ids = pagination.fetch_ids(self.querysets, 1, before=resource_id)
        return min(newer_ids, default=None), max(older_ids, default=None)


@dataclass(frozen=True)
class Tile:
    resource: Resource
    tags: Sequence[Tag]
    file: Mapping[str, Any] | None

    @property
    def width(self) -> int:
        if self.file and self.file["kind"] == "audio":
            return AUDIO_TILE_WIDTH
        if not (self.file and self.file["width"] and self.file["height"]):
            return DEFAULT_TILE_WIDTH
        width: int = round(TILE_HEIGHT * self.file["width"] / self.file["height"])
        return min(max(width, MIN_TILE_WIDTH), MAX_TILE_WIDTH)


def build_tiles(resources: Sequence[Resource], account_id: int | None) -> list[Tile]:
    """Make one query. `resources` must have been loaded with `select_details`."""
    tags = search.get_tags_by_resource((item.pk for item in resources), limit=MAX_TAGS_PER_TILE)
    return [Tile(item, tags[item.pk], serialize_file(item, account_id)) for item in resources]
