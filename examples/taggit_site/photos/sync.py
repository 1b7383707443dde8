import json
import urllib.request
from typing import Any

from django.conf import settings

from photos.models import Photo


def serialize_photo(photo: Photo) -> dict[str, Any]:
    """Return the fields that the export and the sync have in common."""
    return {
        "user": photo.author,
        "title": photo.title,
        "description": photo.description,
        "private": photo.is_private,
        "tags": [tag.name for tag in photo.tags.all()],
    }


def sync_photo(photo: Photo) -> None:
    """Send `photo` to Tagsite. A busy site does this in a background task, and retries."""
    headers = {
        "Authorization": f"Bearer {settings.TAGSITE_SECRET_KEY}",
        "Content-Type": "application/json",
    }
    body = json.dumps({"external_id": str(photo.pk), **serialize_photo(photo)}).encode()
    url = f"{settings.TAGSITE_URL}/api/v1/external/resources/"
    request = urllib.request.Request(url, body, headers, method="PUT")
    urllib.request.urlopen(request, timeout=5).close()
