"""Pseudonyms for taggers and resources, and tokens for tags that are not public."""

import hmac
from collections import Counter, defaultdict
from collections.abc import Callable

from django.conf import settings
from django.db.models import OuterRef, Q, Subquery

from tagsite.catalog.models import Assignment, Tag
from tagsite.research.event_log.disclosure import Disclosure, get_disclosures
from tagsite.research.event_log.reader import Record


def get_pseudonym(kind: str, *identity: object) -> str:
    """Return a keyed hash. It starts with a letter, so that no program parses it as a number."""
    message = "\0".join(map(str, (kind, *identity))).encode()
    return kind[0] + hmac.digest(settings.PSEUDONYM_KEY.encode(), message, "sha256")[:8].hex()


def create_pseudonymizer(kind: str) -> Callable[[int], str]:
    """Return a faster `get_pseudonym` for many integer ids of one `kind`."""
    prefix_hash = hmac.new(settings.PSEUDONYM_KEY.encode(), f"{kind}\0".encode(), "sha256")

    def pseudonymize(identity: int) -> str:
        message_hash = prefix_hash.copy()
        message_hash.update(b"%d" % identity)
        return kind[0] + message_hash.hexdigest()[:16]

    return pseudonymize


def get_public_keys(collection_id: int, keys: set[str]) -> set[str]:
    """Return the `keys` that have a public use.

    An alias goes by its own assignments if it has any, so a merge neither hides nor reveals it.
    """
    assignments = Assignment.objects.filter(tag=OuterRef("pk"))
    # A sliced subquery runs once per alias. Exists could be planned as a scan of every assignment.
    public_use = Subquery(assignments.filter(post__resource__is_public=True).values("tag")[:1])
    any_use = Subquery(assignments.values("tag")[:1])
    tags = Tag.objects.filter_by_keys(collection_id, keys).alias(
        public_use=public_use, any_use=any_use
    )
    is_public_alias = Q(public_use__isnull=False) | Q(any_use=None, alias_of__uses__gt=0)
    is_public = Q(uses__gt=0) | Q(is_public_alias, alias_of__isnull=False)
    return set(tags.filter(is_public).values_list("key", flat=True))


class TagMask:
    """Replaces one tagging's unpublished tags with tokens. Every exported tag passes through it."""

    def __init__(
        self, record: Record, disclosure: Disclosure, public_keys: set[str], counters: Counter[str]
    ) -> None:
        self.tagging, self.public_keys, self.counters = record.tagging, public_keys, counters
        self.input_keys = disclosure.published_keys
        served_keys = {key for impression in record.impressions for key in impression.tag_keys}
        self.suggested_keys = (served_keys - disclosure.confidential_keys) | self.input_keys
        if disclosure.published_keys:
            # An accepted suggestion keeps one name in all rows, even if it was then removed.
            accepted_keys = {event.key for event in record.events if event.kind == "accept"}
            self.input_keys = self.input_keys | (accepted_keys & self.suggested_keys)

    def mask_suggestion(self, key: str, name: str | None = None) -> str:
        """Return a token if `key` has no public use or would reveal unpublished input."""
        if key not in self.suggested_keys:
            return self._create_token("entered", self.tagging.id, key)
        if key in self.public_keys:
            return name or key
        return self._create_token("tag", self.tagging.collection_id, key)

    def mask_input(self, key: str, name: str | None = None) -> str:
        """Return a token that is specific to this tagging, unless `key` is published."""
        if key in self.input_keys:
            return self.mask_suggestion(key, name)
        return self._create_token("entered", self.tagging.id, key)

    def _create_token(self, kind: str, *identity: object) -> str:
        self.counters["hidden_tags"] += 1
        return f"hidden:{get_pseudonym(kind, *identity)}"


def build_masks(records: list[Record], counters: Counter[str]) -> list[TagMask]:
    keys_by_collection: dict[int, set[str]] = defaultdict(set)
    for tagging, impressions, events, outcome in records:
        keys = keys_by_collection[tagging.collection_id]
        keys.update(outcome.keys if outcome else (), [event.key for event in events])
        for impression in impressions:
            keys.update(impression.tag_keys, impression.input_keys, impression.rejected_keys)
    public_keys = {pk: get_public_keys(pk, keys) for pk, keys in keys_by_collection.items()}
    return [
        TagMask(record, disclosure, public_keys[record.tagging.collection_id], counters)
        for record, disclosure in zip(records, get_disclosures(records), strict=True)
    ]
