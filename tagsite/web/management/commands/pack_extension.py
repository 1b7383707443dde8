import zipfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from tagsite.api.views.scripts import STATIC, bundle_modules

SCRIPTS = ["background.js", "content.js", "options.js", "page_bridge.js", "popup.js"]


class Command(BaseCommand):
    help = "Write the browser extension as a directory to load unpacked, and as a zip file."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "directory", nargs="?", type=Path, default=Path("dist/tagsite-extension")
        )

    def handle(self, **options: Any) -> None:
        directory = Path(options["directory"]).resolve()
        source_directory = (STATIC / "extension").resolve()
        if directory == source_directory:
            raise CommandError(f"The output directory {directory} is the extension's source.")
        files = {
            path.name: path.read_bytes()
            for path in source_directory.iterdir()
            if path.suffix != ".js"
        }
        files |= {name: bundle_modules(f"extension/{name}").encode() for name in SCRIPTS}
        archive = Path(f"{directory}.zip")
        try:
            directory.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zip_file:
                for name, content in sorted(files.items()):
                    (directory / name).write_bytes(content)
                    zip_file.write(directory / name, name)
        except OSError as error:
            raise CommandError(error) from None
        self.stdout.write(f"To load unpacked: {directory}\nTo publish: {archive}")
