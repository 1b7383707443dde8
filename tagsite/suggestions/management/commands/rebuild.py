from typing import Any

from tagsite.suggestions.management.base import RebuildingCommand


class Command(RebuildingCommand):
    help = "Build a new snapshot of a collection now."

    def handle(self, **options: Any) -> None:
        self.rebuild(self.get_collection(options["collection"]), force=True)
