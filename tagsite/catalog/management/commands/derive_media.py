from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from tagsite.catalog import derivation
from tagsite.catalog.models import Upload


class Command(BaseCommand):
    help = "Have the workers derive clean copies, thumbnails and previews again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        selection = parser.add_mutually_exclusive_group(required=True)
        selection.add_argument("--all", action="store_true", help="of every upload")
        selection.add_argument("--failed", action="store_true", help="where deriving failed")
        selection.add_argument("--id", type=int, action="append", help="of this resource")

    def handle(self, **options: Any) -> None:
        uploads = Upload.objects.all()
        if options["failed"]:
            uploads = uploads.filter(state=Upload.State.FAILED)
        elif options["id"]:
            uploads = uploads.filter(pk__in=options["id"])
        for pk, error in uploads.filter(state=Upload.State.FAILED).values_list("pk", "error"):
            self.stdout.write(f"Resource {pk} last failed with: {error!r}")
        count = derivation.reset_uploads(uploads)
        self.stdout.write(f"Uploads queued: {count:,}. The workers start within a minute.")
