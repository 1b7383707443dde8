from typing import Any

from django.core.management import CommandError

from recommender import Folksonomy
from recommender.datasets import starter
from tagsite.catalog.imports import importer
from tagsite.suggestions.management.base import RebuildingCommand

SOURCE_NAME = "starter"


class Command(RebuildingCommand):
    help = "Load the synthetic starter data. `remove_import starter` removes it."

    def handle(self, **options: Any) -> None:
        collection = self.get_collection(options["collection"])
        if collection.sources.filter(is_synthetic=False).exists():
            raise CommandError("Real data has been imported, and synthetic data never joins it.")
        posts = Folksonomy.from_posts(starter.generate())
        importer.import_posts(collection, posts, source_name=SOURCE_NAME, synthetic=True)
        self.stdout.write(
            f"Loaded {len(posts):,} synthetic starter posts. "
            f"The command `remove_import {SOURCE_NAME}` removes them."
        )
        self.rebuild(collection)
