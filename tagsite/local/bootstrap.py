"""What a new site needs before anyone can use it: data, a model and an admin."""

import secrets
import shlex
import sys
from pathlib import Path

from django.core.management import call_command
from django.db import transaction

from tagsite.accounts.models import User
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection

ADMIN_USERNAME = "admin"


def load_data(data: Path | None) -> None:
    if data:
        call_command("import_tags", "--", str(data))
    elif Collection.objects.get(slug=DEFAULT_COLLECTION).revision == 0:
        # The revision never goes back, so a starter that was removed stays removed.
        call_command("load_starter")


def ensure_admin() -> None:
    """Create the admin and print its password once, or print how to reset it."""
    program = Path(sys.argv[0]).name
    program = "python manage.py" if program == "manage.py" else program
    if admin := User.objects.filter(is_superuser=True).order_by("pk").first():
        name = shlex.quote(admin.get_username())
        print(f"To reset the admin password: {program} changepassword {name}", flush=True)
    elif User.objects.filter(username__iexact=ADMIN_USERNAME).exists():
        print(f"To create an admin: {program} createsuperuser", flush=True)
    else:
        password = secrets.token_hex(10)
        # Shown before the commit, so that no crash leaves an admin whose password nobody saw.
        with transaction.atomic():
            User.objects.create_superuser(
                ADMIN_USERNAME, password=password, has_research_consent=True
            )
            print(
                f"Sign in as {ADMIN_USERNAME}. "
                f"It is shown only once, so keep this password: {password}",
                flush=True,
            )
