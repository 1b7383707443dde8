"""The pages that list resources: recent ones, one's own, search results, and a tag's."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from recommender.encoders.config import are_encoders_enabled
from recommender.normalization import MAX_TAG_LENGTH
from tagsite.catalog import autocomplete, pagination
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection, Resource, Tag
from tagsite.embeddings.jobs import EncoderUnavailableError
from tagsite.suggestions import serving
from tagsite.web.forms import parse_id
from tagsite.web.galleries import Gallery, build_tiles

TILES_PER_PAGE = 60
MAX_LISTED_TAGS = 12


@require_safe
def list_recent_resources(request: HttpRequest) -> HttpResponse:
    collection = get_open_collection(request)
    popular_tags = autocomplete.get_public_tags(collection.pk)[:MAX_LISTED_TAGS]
    context = _build_context(request, Gallery.from_recent(collection))
    return render(request, "site/home.html", context | {"popular_tags": popular_tags})


@require_safe
@login_required
def list_own_resources(request: HttpRequest) -> HttpResponse:
    collection = Collection.objects.get(slug=DEFAULT_COLLECTION)
    gallery = Gallery.from_own(collection, request.user.pk, request.GET)
    draft_count = Resource.objects.filter(owner__account=request.user.pk, is_draft=True).count()
    context = _build_search_context(request, gallery)
    return render(request, "site/my_uploads.html", context | {"draft_count": draft_count})


@require_safe
def search_resources(request: HttpRequest) -> HttpResponse:
    gallery = Gallery.from_search(get_open_collection(request), request.GET)
    text = gallery.text[:MAX_TAG_LENGTH]
    matching_tags = autocomplete.complete_tag(gallery.collection.pk, text) if text else []
    context = _build_search_context(request, gallery)
    return render(request, "site/search.html", context | {"matching_tags": matching_tags})


@require_safe
def show_tag(request: HttpRequest, pk: int) -> HttpResponse:
    tags = Tag.objects.filter(collection__is_open=True).select_related("collection", "alias_of")
    tag = get_object_or_404(tags, pk=pk)
    if not tag.canonical.is_public:
        raise Http404
    if tag.alias_of:
        # A temporary redirect, because the merge can be undone.
        return redirect(tag.alias_of)
    quoted_name = '"' + tag.name.replace('"', '""') + '"'
    gallery = Gallery.from_search(tag.collection, {"tags": quoted_name})
    context = {"tag": tag, "related_tags": _get_related_tags(tag)}
    return render(request, "site/tag.html", _build_context(request, gallery) | context)


def get_open_collection(request: HttpRequest) -> Collection:
    slug = request.GET.get("collection") or DEFAULT_COLLECTION
    return get_object_or_404(Collection, slug=slug.replace("\0", " "), is_open=True)


def _get_related_tags(tag: Tag) -> list[Tag]:
    request = serving.SuggestionRequest(
        collection_id=tag.collection_id, tags=[tag.key], limit=MAX_LISTED_TAGS
    )
    suggestions = serving.suggest(request).suggestions
    chosen = [item for item in suggestions if item.chosen and item.tag_id]
    return [Tag(pk=item.tag_id, name=item.tag, uses=1) for item in chosen]


def _build_context(request: HttpRequest, gallery: Gallery) -> dict[str, Any]:
    page = pagination.paginate(
        *gallery.querysets,
        before=parse_id(request.GET.get("before", "")),
        after=parse_id(request.GET.get("after", "")),
        page_size=TILES_PER_PAGE,
    )
    tiles = build_tiles(page.resources, request.user.pk)
    return {"gallery": gallery, "collection": gallery.collection, "page": page, "tiles": tiles}


def _build_search_context(request: HttpRequest, gallery: Gallery) -> dict[str, Any]:
    """Search the images' content if `by=picture` asks for it, or if no text matches."""
    context = _build_context(request, gallery)
    is_requested = request.GET.get("by") == "picture"
    if not (gallery.text and are_encoders_enabled()):
        return context
    if context["tiles"] and not is_requested:
        return context | {"offers_image_search": True}
    try:
        resources = gallery.search_images(request.user.pk, TILES_PER_PAGE)
    except EncoderUnavailableError as error:
        return context | {"image_search_error": str(error)}
    tiles = build_tiles(resources, request.user.pk)
    return context | {"tiles": tiles, "page": None, "is_image_search": bool(tiles) or is_requested}
