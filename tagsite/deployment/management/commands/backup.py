from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from tagsite.deployment.backups import writer


class Command(BaseCommand):
    help = "Write the database, uploads, models and keys to one new file. The site may be running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")

    def handle(self, *, path: Path, **_: Any) -> None:
        path = path.expanduser()
        result = writer.write_backup(path)
        for name in result.missing_files:
            self.stderr.write(f"The stored file {name} is missing, so the backup lacks it too.")
        self.stdout.write(
            f"Wrote {path}: the database and {result.file_count:,} files, "
            f"{path.stat().st_size / 1e6:,.1f} MB. It holds the site's keys, so keep it private."
        )
