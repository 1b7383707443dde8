"""The command line, as `manage.py` or `tagsite`: Django's, with database start-up."""

import atexit
import gc
import os
import signal
import sys
import tempfile
from contextlib import ExitStack

from tagsite.config import data_directory
from tagsite.config.errors import SetupError

HELP_COMMANDS = {"help", "--help", "-h", "version", "--version"}
# Any other command gets a running, migrated database. `up` and `restore` do that themselves.
NO_DATABASE_COMMANDS = {"check", "collectstatic", "diffsettings", "findstatic", "spectacular"}
NO_DATABASE_COMMANDS |= {"compilemessages", "makemessages", "pack_extension", "restore", "up"}
NO_MIGRATION_COMMANDS = {"dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
NO_MIGRATION_COMMANDS |= {"backup"}  # It can then run before an upgrade's migrations.


def main() -> int:
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # Skips the slow final garbage collection.
    command, *arguments = sys.argv[1:] or ["help"]
    if command == "suggest":  # Its run time is dominated by imports.
        gc.disable()
    options = {argument.partition("=")[0] for argument in arguments}
    try:
        if command == "evaluate" and "--collection" not in options:
            from recommender.evaluation.cli import main as evaluate

            return evaluate(arguments)
        if command == "tag":
            from recommender.tagging.cli import main as tag

            return tag(arguments)
        _run_in_django(command, options)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _run_in_django(command: str, options: set[str]) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands

    os.environ["DJANGO_SETTINGS_MODULE"] = os.getenv("DJANGO_SETTINGS_MODULE") or "tagsite.settings"
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        # Unwind as Ctrl-C does, so that the database is stopped. Respect nohup's SIG_IGN.
        if signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, lambda number, _: sys.exit(128 + number))
    is_help_request = command in HELP_COMMANDS or not options.isdisjoint({"--help", "-h"})
    with ExitStack() as stack:
        if (is_help_request or command == "check") and not data_directory.get_path().exists():
            # Loading the settings creates a home, which a read-only command must not do.
            os.environ["TAGSITE_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        try:
            django.setup()
        except ImproperlyConfigured as error:
            raise SetupError(error) from error
        needs_no_database = command in NO_DATABASE_COMMANDS and "--database" not in options
        if command in get_commands() and not is_help_request and not needs_no_database:
            from tagsite.core import schema
            from tagsite.local import database

            stack.enter_context(database.ensure_available())
            if command not in NO_MIGRATION_COMMANDS:
                schema.migrate_if_needed()
        execute_from_command_line()
