"""Issuing, finding and revoking keys, and the source in which a key's ids live."""

import hashlib
import secrets
from html import escape

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.http import QueryDict
from django.utils.translation import gettext as _

from tagsite.apikeys import signatures
from tagsite.catalog.models import Collection, Key, Resource
from tagsite.config.origins import parse_origin
from tagsite.core import db

# Holds those who are logged without a signed id, apart from every user with a history.
VISITORS = "(unsigned visitors)"
# A secret key must be longer than 64 characters: see `signatures`.
RANDOM_BYTES: dict[str, int] = {Key.Kind.PUBLIC: 12, Key.Kind.SECRET: 32, Key.Kind.PERSONAL: 24}


def issue_key(key: Key) -> str:
    """Save a new key and return its text. Only a public key's text is stored."""
    text = f"tagsite_{key.kind}_{secrets.token_hex(RANDOM_BYTES[key.kind])}"
    key.digest = _hash_text(text)
    key.visible_text = text if key.kind == Key.Kind.PUBLIC else f"{text[:21]}…"
    if key.kind == Key.Kind.SECRET:
        key.sealed_signing_key = signatures.encrypt_signing_key(text, key.digest)
    if key.collection and not key.source_name:
        key.source_name = get_default_source_name(key.collection)
    key.save()
    return text


def compute_submission_digest(form_data: QueryDict) -> str | None:
    """Identify a form submission by its values, if they include the rendered form's `nonce`."""
    return _hash_text(form_data.urlencode()) if form_data.get("nonce") else None


def find_by_submission(submission_digest: str | None) -> Key | None:
    """Return the key that the submission created. Locks out its repeats until the commit."""
    if submission_digest is None:
        return None
    db.execute("SELECT pg_advisory_xact_lock(hashtext(%(digest)s))", digest=submission_digest)
    return Key.objects.filter(submission_digest=submission_digest).first()


def find_key(text: str) -> Key | None:
    """The key with this text, unless it is revoked or its account is deactivated."""
    try:
        key = Key.objects.select_related("account").get(digest=_hash_text(text))
    except Key.DoesNotExist:
        return None
    return None if key.revoked_at or (key.account and not key.account.is_active) else key


def revoke_keys(keys: QuerySet[Key]) -> int:
    return keys.filter(revoked_at=None).update(revoked_at=Now())


def render_snippet(key: Key, script_url: str) -> str:
    attributes = f'src="{escape(script_url)}" data-tagsite-key="{key.visible_text}"'
    return f"<script async {attributes}></script>"


def validate_origin(address: str) -> str:
    try:
        return parse_origin(address).origin
    except ValueError:
        message = _("“%s” is not an origin. Write each in full, such as https://example.org.")
        raise ValidationError(message % address, code="invalid") from None


def get_source_names(collection: Collection) -> list[str]:
    """The collection's imports, and the sources that its keys use."""
    has_resources = Exists(Resource.objects.filter(source=OuterRef("pk")))
    imports = collection.sources.filter(has_resources, is_synthetic=False)
    in_use = collection.keys.filter(revoked_at=None).values_list("source_name", flat=True)
    return sorted({*imports.values_list("name", flat=True), *in_use} - {""})


def get_default_source_name(collection: Collection) -> str:
    """The collection's only source, if it has exactly one."""
    names = get_source_names(collection)
    return names[0] if len(names) == 1 else ""


def validate_source_name(collection: Collection, name: str) -> str:
    """Require `name` if there are several sources, since a guess could mix users' histories."""
    names = get_source_names(collection)
    if name == VISITORS or (not name and len(names) > 1):
        message = _("Name the source that this key's user and resource ids belong to: %s.")
        raise ValidationError(message % ", ".join(names), code="ambiguous")
    return name or get_default_source_name(collection)


def assign_source(key: Key) -> None:
    """Keys made before the import take their source when the first id arrives."""
    if key.collection_id and not key.source_name:
        collection = Collection.objects.get(pk=key.collection_id)
        name = get_default_source_name(collection) or f"{collection.slug} (API)"
        collection.keys.filter(source_name="").update(source_name=name)
        key.refresh_from_db(fields=["source_name"])


def _hash_text(text: str) -> str:
    # Not SHA-256, whose digest of a secret key could sign ids.
    return hashlib.sha512(text.encode(errors="replace")).hexdigest()
