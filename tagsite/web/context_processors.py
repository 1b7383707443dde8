from typing import Any

from django.conf import settings
from django.http import HttpRequest


def get_site_context(request: HttpRequest) -> dict[str, Any]:
    return {"sends_email": settings.SENDS_EMAIL}
