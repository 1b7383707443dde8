from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from recommender.evaluation import cli
from tagsite.catalog.management.base import CollectionCommand
from tagsite.suggestions import training_data


class Command(CollectionCommand):
    help = "Compare methods on a file, or on a collection's public posts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        cli.add_arguments(parser)
        parser.add_argument("--collection", metavar="SLUG", help="use this in place of a file")

    def handle(self, **options: Any) -> None:
        if options["collection"] is None:
            cli.run(options)
        elif options["file"]:
            raise CommandError("Give a file or --collection, not both.")
        else:
            cli.run(
                options,
                training_data.load_public_posts(self.get_collection(options["collection"]).pk),
            )
