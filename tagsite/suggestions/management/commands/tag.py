from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from recommender.tagging import cli


class Command(BaseCommand):
    """Lists the command in `help`. The command line runs it without loading Django."""

    help = cli.DESCRIPTION

    def add_arguments(self, parser: ArgumentParser) -> None:
        cli.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        if cli.tag_directory(options["directory"], write=options["write"]):
            raise CommandError("Some sidecars could not be written.")
