from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from recommender import RecommenderError
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection


class CollectionCommand(BaseCommand):
    """A command with a `--collection` option. It prints a RecommenderError without a traceback."""

    # The checks import every view, which would double the time that a quick command takes.
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--collection", default=DEFAULT_COLLECTION, metavar="SLUG")

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except RecommenderError as error:
            raise CommandError(error) from None

    def get_collection(self, slug: str) -> Collection:
        try:
            return Collection.objects.get(slug=slug)
        except Collection.DoesNotExist:
            slugs = ", ".join(Collection.objects.order_by("slug").values_list("slug", flat=True))
            raise CommandError(f"There is no collection {slug!r}. There are: {slugs}.") from None
