"""What the API, the pages and the middleware share."""

import errno
from collections.abc import Callable
from typing import NamedTuple

from django.db import OperationalError
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

Handler = Callable[[HttpRequest], HttpResponseBase]


class Outage(NamedTuple):
    code: str
    message: str


def identify_outage(error: BaseException | None) -> Outage | None:
    """Return the reason for a 503, if `error` comes from a service that is down."""
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return Outage("disk_full", _("The server's disk is full. Nothing was stored."))
        case ConnectionError():
            return Outage("unavailable", _("The file store is unavailable. Try again shortly."))
        case OperationalError():
            return Outage("unavailable", _("The database is unavailable. Try again shortly."))
    return None
