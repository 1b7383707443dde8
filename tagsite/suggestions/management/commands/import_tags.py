import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from recommender.reading import ReadOptions, ReadResult, add_read_arguments, read_file, read_options
from tagsite.accounts.models import User
from tagsite.catalog.imports import files, importer, sources
from tagsite.catalog.models import Collection, Tagger
from tagsite.suggestions.management.base import RebuildingCommand


class Command(RebuildingCommand):
    help = "Import posts from a file, all or nothing, and build a model from them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, help="a data file, or a directory of media files")
        target = parser.add_mutually_exclusive_group()
        target.add_argument("--source", help="a name for this import (default: the file's name)")
        target.add_argument(
            "--owner", metavar="USERNAME", help="store the files as this account's private uploads"
        )
        parser.add_argument("--dry-run", action="store_true", help="read and report, save nothing")
        add_read_arguments(parser)

    def handle(self, **options: Any) -> None:
        path, file_options = Path(options["file"]), read_options(options)
        if options["owner"] is not None:
            self.import_files(path, file_options, options)
            return
        collection = self.get_or_build_collection(options["collection"])
        with self.show_progress("Reading") as on_progress:
            result = read_file(path, file_options, on_progress)
        name = options["source"] or self.resolve_source_name(collection, path, result)
        self.print_summary(result, collection, name)
        if options["dry_run"]:
            self.stdout.write("Dry run: nothing was saved.")
            return

        with self.show_progress("Saving") as on_progress:
            lines = sources.save_result(collection, name, result, file_options, on_progress)
        self.stdout.write("\n".join(lines))
        collection_option = "" if collection.is_default else f" --collection {collection.slug}"
        self.stdout.write(
            f"To remove this import: remove_import {shlex.quote(name)}{collection_option}"
        )
        del result  # The rebuild needs the memory.
        self.rebuild(collection)

    def import_files(self, path: Path, file_options: ReadOptions, options: dict[str, Any]) -> None:
        """Each file is saved separately, so a repeated command continues with the missing ones."""
        collection = self.get_collection(options["collection"])
        if not (account := User.objects.filter(username=options["owner"]).first()):
            raise CommandError(f"--owner: there is no account {options['owner']!r}.")
        with self.show_progress("Reading") as on_progress:
            result = read_file(path, file_options, on_progress)
        if not result.posts.files:
            raise CommandError("--owner needs a directory, or a data file with a file column.")
        self.stdout.write("\n".join([*result.summary(), f"Read {len(result.posts):,} posts."]))
        if options["dry_run"]:
            self.stdout.write("Dry run: nothing was saved.")
            return
        owner, _ = Tagger.objects.get_or_create(collection=collection, account=account)
        with self.show_progress("Saving") as on_progress:
            added_count, errors = files.import_files(owner, result, on_progress)
        existing_count = len(result.posts) - added_count - len(errors)
        self.stdout.write(
            f"Added {added_count:,} private uploads; {existing_count:,} were imported before."
        )
        if errors:
            raise CommandError("\n".join([f"Files not imported: {len(errors):,}", *errors]))

    def get_or_build_collection(self, slug: str) -> Collection:
        collection = Collection.objects.filter(slug=slug).first() or Collection(
            slug=slug, name=slug
        )
        try:
            collection.clean_fields()
        except ValidationError:
            raise CommandError("--collection takes up to 50 letters, digits, - and _.") from None
        return collection

    def resolve_source_name(self, collection: Collection, path: Path, result: ReadResult) -> str:
        name = (path.name or path.resolve().name).encode(errors="replace").decode()
        if (source_name := sources.find_source_name(collection, name, result.sha256)) is None:
            raise CommandError(
                f"A different file named {name!r} was imported before. To update that import, "
                f"pass --source {shlex.quote(name)}. To keep the two apart, pass another --source."
            )
        return source_name

    def print_summary(self, result: ReadResult, collection: Collection, name: str) -> None:
        posts = result.posts
        if len(name) > importer.MAX_SOURCE_NAME:
            raise CommandError(f"--source takes at most {importer.MAX_SOURCE_NAME} characters.")
        lines = [
            *result.summary(),
            sources.describe_counts(result),
            *(
                f"  {posts[index]._replace(description=None, file=None)!r}"
                for index in range(min(3, len(posts)))
            ),
            f"Source {name!r}, into the {'' if collection.pk else 'new '}"
            f"collection {collection.slug!r}.",
            *sources.describe_audience(collection, int(posts.private.sum())),
        ]
        if posts.files:
            lines.append("Files are not imported.")
        self.stdout.write("\n".join(lines))
