from argparse import ArgumentParser
from typing import Any

from recommender.registry import list_method_names
from tagsite.catalog.management.base import CollectionCommand
from tagsite.research import replay
from tagsite.research.forms import ReplayForm
from tagsite.research.management.options import add_filter_arguments, validate_options


class Command(CollectionCommand):
    help = "Replay logged requests against another method, fitted only on earlier posts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("method", choices=list_method_names(), metavar="METHOD")
        parser.add_argument("--options", default="{}", metavar="JSON")
        super().add_arguments(parser)
        add_filter_arguments(parser)
        parser.add_argument("--with-staff", action="store_true")

    def handle(self, **options: Any) -> None:
        form = ReplayForm(options)
        validate_options(form)
        replay.run_replay(form.instance)
        self.stdout.write(form.instance.report)
