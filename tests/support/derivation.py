"""Doing the workers' derivation inside a test."""

from tagsite.catalog import derivation


def derive_pending_uploads():
    while owner_ids := derivation.list_waiting_owners():
        for owner_id in owner_ids:
            derivation.derive_next_uploads(owner_id)
