from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from tagsite.catalog.imports import sources
from tagsite.suggestions.management.base import RebuildingCommand


class Command(RebuildingCommand):
    help = "Remove all that one import added. The starter data is the source `starter`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("source", help="the name that import_tags printed")

    def handle(self, **options: Any) -> None:
        collection = self.get_collection(options["collection"])
        removable = {source.name: source for source in sources.get_removable_sources(collection)}
        if options["source"] not in removable:
            names = ", ".join(map(repr, removable)) or "none"
            raise CommandError(f"There is no source {options['source']!r}. Sources: {names}.")
        self.stdout.write(sources.remove_import(removable[options["source"]]))
        self.rebuild(collection)
