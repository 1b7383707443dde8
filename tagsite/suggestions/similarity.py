"""Finding resources by their files' content.

The live snapshot indexes the tagged public resources. The newest public uploads and the user's
own are compared directly, since they may be untagged, private or newer than the snapshot.
"""

from collections.abc import Iterable
from operator import itemgetter

from recommender.embedding import Embedding
from recommender.encoders import ENCODERS
from recommender.encoders.siglip import MIN_MATCH_SIMILARITY
from tagsite.catalog.models import Resource
from tagsite.embeddings import jobs, queries
from tagsite.suggestions import serving

MAX_RECENT_UPLOADS = 500
MAX_SEARCHED_OWN_UPLOADS = 20_000
MAX_PHRASE_LENGTH = 200
# By modality. Only a few percent of the pairs in a mixed collection have a higher cosine.
MIN_SIMILARITIES = {"image": 0.75, "audio": 0.987}


def find_similar_resources(
    resource: Resource, account_id: int | None, limit: int
) -> list[Resource]:
    """Return the resources like `resource` that `account_id` may see, most similar first."""
    if (embedding := queries.load_embedding(resource.pk)) is None:
        return []
    collection_id = resource.collection_id
    matches = _compare_public(embedding, collection_id)
    matches |= _compare_own(embedding, collection_id, account_id, MAX_RECENT_UPLOADS)
    if serving_model := serving.get_serving_model(collection_id):
        matches |= _rescore(embedding, serving_model.model.find_similar(embedding, 2 * limit + 1))
    matches.pop(resource.pk, None)
    min_similarity = MIN_SIMILARITIES[ENCODERS[embedding.encoder_id].modality]
    return _load_best(matches, min_similarity, account_id, limit)


def search_images(
    collection_id: int, phrase: str, account_id: int | None, limit: int, own_only: bool = False
) -> list[Resource]:
    """Return the images and videos that show `phrase`. Raise `jobs.EncoderUnavailableError`."""
    embedding = jobs.embed_phrase(phrase[:MAX_PHRASE_LENGTH])
    matches = _compare_own(embedding, collection_id, account_id, MAX_SEARCHED_OWN_UPLOADS)
    if not own_only:
        matches |= _compare_public(embedding, collection_id)
        if serving_model := serving.get_serving_model(collection_id):
            matches |= _rescore(embedding, serving_model.model.search(embedding, 2 * limit))
    return _load_best(matches, MIN_MATCH_SIMILARITY, account_id, limit)


def _compare_public(embedding: Embedding, collection_id: int) -> dict[int, float]:
    public = Resource.objects.filter(collection=collection_id, is_public=True)
    return queries.compare_newest(embedding, public, MAX_RECENT_UPLOADS)


def _compare_own(
    embedding: Embedding, collection_id: int, account_id: int | None, limit: int
) -> dict[int, float]:
    if account_id is None:
        return {}
    own = Resource.objects.filter(collection=collection_id, owner__account=account_id)
    return queries.compare_newest(embedding, own, limit)


def _rescore(embedding: Embedding, matches: Iterable[tuple[str, float]]) -> dict[int, float]:
    """Put a snapshot's approximate similarities on the scale of the directly compared ones."""
    return queries.compare_embeddings(embedding, [int(name) for name, _similarity in matches])


def _load_best(
    matches: dict[int, float], min_similarity: float, account_id: int | None, limit: int
) -> list[Resource]:
    # Twice the limit, because the snapshot may still hold resources that are no longer public.
    best = sorted(matches.items(), key=itemgetter(1), reverse=True)[: 2 * limit]
    ids = [pk for pk, similarity in best if similarity >= min_similarity]
    visible = Resource.objects.filter_visible_to(account_id).select_details().in_bulk(ids)
    return [visible[pk] for pk in ids if pk in visible][:limit]
