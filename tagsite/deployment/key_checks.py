"""Detecting a second TAGSITE_HOME, whose keys would invalidate sessions and change pseudonyms."""

import os
import sys
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.backends.signals import connection_created
from django.utils.crypto import salted_hmac

from tagsite.config.environment import KEYS
from tagsite.deployment.models import KeyMark


def check_keys_once(**_: Any) -> None:
    connection_created.disconnect(check_keys_once)
    if KeyMark._meta.db_table in connection.introspection.table_names():
        check_keys()


def check_keys() -> None:
    """Exit if a generated key differs from the recorded one. A configured key replaces it."""
    for setting, variable, _file in KEYS:
        key = getattr(settings, setting)
        digest = salted_hmac("mark", setting, key, algorithm="sha256").hexdigest()
        record, _ = KeyMark.objects.get_or_create(setting=setting, defaults={"digest": digest})
        if record.digest != digest:
            if not os.environ.get(variable):
                # Not an exception, which a web server or worker would log and outlive.
                variables = " and ".join(key_spec.variable for key_spec in KEYS)
                sys.exit(
                    f"{setting} from TAGSITE_HOME does not match the digest in the database. "
                    f"Set {variables} to the same values on every host."
                )
            KeyMark.objects.filter(setting=setting).update(digest=digest)
