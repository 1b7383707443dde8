import json
from typing import Any

from django.core.management import BaseCommand
from photos.models import Photo
from photos.sync import serialize_photo


class Command(BaseCommand):
    help = "Print every photo as JSON Lines, for Tagsite's import_tags."

    def handle(self, **options: Any) -> None:
        for photo in Photo.objects.prefetch_related("tags").iterator(chunk_size=2000):
            self.stdout.write(json.dumps({"resource": str(photo.pk), **serialize_photo(photo)}))
