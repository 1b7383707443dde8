from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from tagsite.catalog.models import Collection
from tagsite.deployment.backups import archive, restore
from tagsite.local import database
from tagsite.suggestions import training


class Command(BaseCommand):
    help = "Restore a backup into a new TAGSITE_HOME and an empty database."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")

    def handle(self, *, path: Path, **_: Any) -> None:
        with (
            archive.open_archive(path.expanduser()) as (zip_file, manifest),
            database.ensure_available(),
        ):
            restore.restore_backup(zip_file, manifest)
            self.stdout.write(f"Restored the site as it was at {manifest.made_at}.")
            # For snapshots that were behind the data, or that this version cannot read.
            for collection in Collection.objects.all():
                for recommender in training.get_active_recommenders(collection):
                    training.rebuild_recommender(recommender, wait=True)
