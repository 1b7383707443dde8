from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from recommender.normalization import validate_tag_name
from tagsite.catalog.management.base import CollectionCommand
from tagsite.suggestions import serving


class Command(CollectionCommand):
    help = "Print what the site would suggest: tag, score and reason, separated by tabs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("tags", nargs="*", metavar="TAG")
        parser.add_argument("--title", default="", help="a title or file name")
        parser.add_argument("--description", default="", help="plain text or HTML")
        parser.add_argument("--limit", type=int, help="print this many, chosen or not")

    def handle(self, **options: Any) -> None:
        if options["limit"] is not None and options["limit"] < 1:
            raise CommandError("--limit must be 1 or more.")
        response = serving.suggest(
            serving.SuggestionRequest(
                collection_id=self.get_collection(options["collection"]).pk,
                tags=[validate_tag_name(tag) for tag in options["tags"]],
                title=options["title"],
                description=options["description"],
                limit=options["limit"],
            )
        )
        for suggestion in response.suggestions:
            self.stdout.write(f"{suggestion.tag}\t{suggestion.score:.3f}\t{suggestion.reason}")
        if response.note:
            self.stderr.write(response.note, style_func=str)
