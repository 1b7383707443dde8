"""Which of a tagging's tags may be shown by name, in exports and to moderators.

This is evaluated when the log is read, against the catalog's current state.
"""

from typing import NamedTuple

from recommender.normalization import make_search_form
from tagsite.catalog.models import Assignment, Resource
from tagsite.research.event_log.reader import Record
from tagsite.research.models import Event, Tagging


class Disclosure(NamedTuple):
    # Saved by this tagging, confirmed by a server, and on the public resource now.
    published_keys: set[str]
    # Would reveal unpublished input, even where they appear as suggestions.
    confidential_keys: set[str]


class _PublicResource(NamedTuple):
    normalized_title: str
    folded_description: str
    tag_keys: set[str]


def get_disclosures(records: list[Record]) -> list[Disclosure]:
    """Return one `Disclosure` for each of `records`, in two queries."""
    resource_ids = [_get_confirmed_resource_id(record) for record in records]
    resources = _load_public_resources(set(filter(None, resource_ids)))
    return [
        _compute_disclosure(record, resources.get(resource_id) if resource_id else None)
        for record, resource_id in zip(records, resource_ids, strict=True)
    ]


def _get_confirmed_resource_id(record: Record) -> int | None:
    """Return the resource's id if a server confirmed the save. The extension's never count."""
    is_confirmed = record.outcome is not None and record.outcome.is_confirmed
    is_extension = record.tagging.client == Tagging.Client.EXTENSION
    return record.tagging.resource_id if is_confirmed and not is_extension else None


def _load_public_resources(resource_ids: set[int]) -> dict[int, _PublicResource]:
    public = Resource.objects.filter(pk__in=resource_ids, is_public=True)
    resources = {
        pk: _PublicResource(make_search_form(title), description.casefold(), set())
        for pk, title, description in public.values_list("pk", "title", "description")
    }
    assignments = Assignment.objects.filter(post__resource__in=list(resources))
    rows = assignments.values_list("post__resource", "tag__key", "tag__alias_of__key")
    for resource_id, key, canonical_key in rows:
        resources[resource_id].tag_keys.update((key, canonical_key or key))
    return resources


def _compute_disclosure(record: Record, resource: _PublicResource | None) -> Disclosure:
    published_keys, title, description = set[str](), "", ""
    if resource and record.outcome:
        published_keys = resource.tag_keys.intersection(record.outcome.keys)
        title, description = resource.normalized_title, resource.folded_description
    confidential_keys = {event.key for event in record.events if event.kind == Event.Kind.TYPED}
    for impression in record.impressions:
        confidential_keys.update(impression.private_keys, () if resource else impression.file_keys)
        confidential_keys.update(
            key
            for key in impression.title_keys
            if key not in description and not (title and make_search_form(key) in title)
        )
    return Disclosure(published_keys, confidential_keys - published_keys)
