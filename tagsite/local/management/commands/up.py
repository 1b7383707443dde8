from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from tagsite.local import launcher


def parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


class Command(BaseCommand):
    help = "Run the whole site on this machine: database, web server, task worker and scheduler."
    requires_system_checks = []  # They import every view, which only the web server needs.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--data", type=Path, metavar="FILE", help="import this in place of the starter data"
        )
        parser.add_argument(
            "--port", type=parse_port, default=8000, help="default 8000; 0 takes any free port"
        )
        parser.add_argument(
            "--stop-with-parent", action="store_true", help="stop if the calling process ends"
        )

    def handle(self, *, data: Path | None, port: int, stop_with_parent: bool, **_: Any) -> None:
        if stop_with_parent:
            launcher.stop_with_parent()
        # A signal is the normal way to stop.
        with suppress(KeyboardInterrupt, SystemExit):
            launcher.run(port=port, data=data and data.expanduser())
