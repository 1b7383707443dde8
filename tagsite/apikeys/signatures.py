"""Signed ids: an operator's server vouches for a user, and perhaps a resource, for a while.

The operator computes HMAC-SHA256 under their secret key, which is not stored here. HMAC begins by
hashing any key of over 64 bytes (RFC 2104), so that hash is enough to check a signature. It is
stored encrypted under the site's own secret: a copy of the database can neither write nor sign.
"""

import hashlib
import hmac
import re
import time
from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

MAX_DAYS = 7
SIGNATURE_PATTERN = re.compile(r"([0-9]{1,15})\.([0-9a-fA-F]{64})")


def encrypt_signing_key(secret_key: str, key_digest: str) -> bytes:
    return _apply_pad(hashlib.sha256(secret_key.encode()).digest(), key_digest)


def verify_signature(
    signature: str, user: str, resource: str, signing_keys: Iterable[tuple[bytes, str]]
) -> None:
    """Raise unless one of `signing_keys`, each an encrypted key and its digest, signed the ids."""
    if not (match := SIGNATURE_PATTERN.fullmatch(signature)):
        raise _build_error(_("A signature is an expiry time, a dot, and 64 hex digits."))
    expires, given = match.groups()
    message = f"{expires}\n{user}\n{resource}".encode()
    expected = (hmac.digest(_apply_pad(*key), message, "sha256") for key in signing_keys)
    if not any(hmac.compare_digest(item, bytes.fromhex(given)) for item in expected):
        raise _build_error(_("No secret key of this collection and source signed these ids."))
    seconds_left = int(expires) - time.time()
    if seconds_left < 0:
        raise _build_error(_("The signature has expired."), "expired")
    if seconds_left > MAX_DAYS * 86400 + 3600:  # The operator's clock may be ahead.
        raise _build_error(
            _("The expiry is in Unix seconds, and at most %d days ahead.") % MAX_DAYS
        )


def _apply_pad(value: bytes, key_digest: str) -> bytes:
    """Encrypt or decrypt `value` with a one-time pad derived from `key_digest`."""
    pad = salted_hmac("tagsite.signatures", key_digest, algorithm="sha256").digest()
    return bytes(a ^ b for a, b in zip(value, pad, strict=True))


def _build_error(message: str, code: str = "invalid") -> ValidationError:
    return ValidationError({"signature": ValidationError(message, code=code)})
