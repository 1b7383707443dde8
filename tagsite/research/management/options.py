from argparse import ArgumentParser

from django.core.management import CommandError
from django.forms import BaseForm


def add_filter_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--experiment", metavar="NAME")
    parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day, in UTC")
    parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day, in UTC")


def validate_options(form: BaseForm) -> None:
    if not form.is_valid():
        lines = [
            f"--{name}: {' '.join(map(str, messages))}" for name, messages in form.errors.items()
        ]
        raise CommandError("\n".join(lines))
