import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from tagsite.accounts.models import User
from tagsite.catalog.management.base import CollectionCommand
from tagsite.research.exports.exporter import Exporter, encode_manifest
from tagsite.research.exports.formats import FORMATS
from tagsite.research.exports.tables import ALL_TABLES, TABLES
from tagsite.research.forms import EXCLUDE, INCLUDE, ExportForm
from tagsite.research.management.options import add_filter_arguments, validate_options
from tagsite.research.models import Export


class Command(CollectionCommand):
    help = "Write the accept/reject log. A summary goes to standard error."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", nargs="?", type=Path, help="default: standard output")
        parser.add_argument("--format", choices=FORMATS, help="default: the path's, else csv")
        parser.add_argument(
            "--table",
            choices=[*TABLES, ALL_TABLES],
            help="default: shown, or all if the path ends in .zip",
        )
        parser.add_argument("--collection", metavar="SLUG", help="default: all")
        add_filter_arguments(parser)
        for flag in ("--staff", "--simulated"):
            parser.add_argument(flag, choices=[INCLUDE, EXCLUDE], help="default: include")
        parser.add_argument("--manifest", type=Path, metavar="PATH", help="write the manifest here")

    def handle(self, **options: Any) -> None:
        path = options["path"]
        defaults_by_suffix = {".jsonl": {"format": "jsonl"}, ".zip": {"table": ALL_TABLES}}
        defaults = defaults_by_suffix.get(path.suffix.lower(), {}) if path else {}
        form = ExportForm(defaults | {name: value for name, value in options.items() if value})
        validate_options(form)
        system_user = os.environ.get("USER") or f"uid {os.getuid()}"
        exporter = Exporter(form, Export.Channel.COMMAND, system_user)
        with closing(exporter.stream()) as chunks:
            self.write_output(path, chunks)
        manifest: Any = exporter.export.manifest
        if options["manifest"]:
            self.write_output(options["manifest"], [encode_manifest(manifest)])
        self.stderr.write(self.format_summary(manifest), style_func=str)

    def write_output(self, path: Path | None, chunks: Iterable[bytes]) -> None:
        output = self.stdout._out
        try:
            if path:
                with path.open("wb") as file:
                    file.writelines(chunks)
            elif hasattr(output, "buffer"):
                output.buffer.writelines(chunks)
                output.buffer.flush()
            else:
                output.writelines(map(bytes.decode, chunks))
        except BrokenPipeError:
            sys.exit(1)
        except OSError as error:
            raise CommandError(f"Cannot write {path or 'the output'}: {error.strerror}.") from None

    def format_summary(self, manifest: dict[str, Any]) -> str:
        files, excluded = manifest["files"], manifest["taggings_left_out"]
        written = ", ".join(f"{name} ({file['rows']:,} rows)" for name, file in files.items())
        return (
            f"Wrote {written}.\n"
            "Selected: {all:,} taggings, of which {staff:,} are by staff and {simulated:,} are "
            "simulated, and flagged so.\n".format_map(manifest["taggings"])
            + f"Left out: {excluded['private']:,} taggings of private or deleted resources, "
            f"{excluded['staff']:,} by staff and {excluded['simulated']:,} simulated. "
            f"{sum(file['hidden_tags'] for file in files.values()):,} mentions of tags that are "
            "not public are written as hidden:….\n"
            f"Never logged: {User.objects.filter(has_research_consent=False).count():,} "
            "accounts that do not take part, and visitors who are not signed in."
        )
