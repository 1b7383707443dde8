from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.core.management import CommandError
from rich.console import Console
from rich.progress import Progress

from tagsite.catalog.management.base import CollectionCommand
from tagsite.catalog.models import Collection
from tagsite.suggestions import training
from tagsite.suggestions.models import Recommender, Snapshot


class RebuildingCommand(CollectionCommand):
    """A command that ends by rebuilding its collection's recommenders."""

    def rebuild(self, collection: Collection, *, force: bool = False) -> None:
        for recommender in training.get_active_recommenders(collection):
            self.rebuild_recommender(recommender, force=force)

    def rebuild_recommender(self, recommender: Recommender, *, force: bool = False) -> None:
        snapshot = training.rebuild_recommender(recommender, force=force, wait=True)
        if snapshot is None:
            self.stdout.write(f"The {recommender.method} model is up to date.")
        elif snapshot.state == Snapshot.State.FAILED:
            raise CommandError(f"The data is saved, but the rebuild failed: {snapshot.error}")
        else:
            self.stdout.write(
                f"Built {snapshot.method} snapshot {snapshot.pk} from {snapshot.posts:,} "
                f"public posts in {snapshot.build_seconds:.1f} s. Suggestions are ready."
            )

    @contextmanager
    def show_progress(self, label: str) -> Iterator[Callable[[float], None]]:
        """Show a progress bar on a terminal, and otherwise one line when the step ends."""
        with Progress(console=Console(file=self.stderr._out)) as bar:
            task = bar.add_task(label, total=1)
            yield lambda fraction: bar.update(task, completed=fraction)
            bar.update(task, completed=1)
