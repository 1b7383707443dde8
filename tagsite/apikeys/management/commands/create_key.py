from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.urls import reverse

from tagsite.accounts.models import User
from tagsite.apikeys import keys
from tagsite.apikeys.admin import KeyForm
from tagsite.catalog.management.base import CollectionCommand
from tagsite.catalog.models import Key

OPTIONS = {"origins": "--origin", "source_name": "--source", "name": "--name"}


class Command(CollectionCommand):
    help = (
        "Create a key and print it: public with --origin, a personal token with --user, "
        "and otherwise secret."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        kind = parser.add_mutually_exclusive_group()
        kind.add_argument("--origin", action="append", default=[], help="may be repeated")
        kind.add_argument("--user", metavar="USERNAME")
        parser.add_argument("--source", default="", help="the import that its ids belong to")
        parser.add_argument("--name", default="", help="a note of what it is for")

    def handle(self, **options: Any) -> None:
        key = (
            self.build_personal_token(options)
            if options["user"] is not None
            else self.build_collection_key(options)
        )
        self.stdout.write(keys.issue_key(key))
        if key.kind == Key.Kind.PUBLIC:
            snippet = keys.render_snippet(key, f"https://THIS-SITE{reverse('embed')}")
            note = f"A public key. Add data-tagsite to your input, and to your page:\n{snippet}"
        else:
            note = f"A {key.get_kind_display().lower()}. It cannot be shown again."
        self.stderr.write(note, style_func=str)

    def build_personal_token(self, options: dict[str, Any]) -> Key:
        if not (account := User.objects.filter(username=options["user"]).first()):
            raise CommandError(f"There is no user {options['user']!r}.")
        key = Key(kind=Key.Kind.PERSONAL, account=account, name=options["name"])
        try:
            Key._meta.get_field("name").clean(key.name, key)
        except ValidationError as error:
            raise CommandError(f"--name: {error.messages[0]}") from None
        return key

    def build_collection_key(self, options: dict[str, Any]) -> Key:
        form = KeyForm(
            {
                "collection": self.get_collection(options["collection"]),
                "kind": Key.Kind.PUBLIC if options["origin"] else Key.Kind.SECRET,
                "origins": " ".join(options["origin"]),
                "name": options["name"],
                "source_name": options["source"],
            }
        )
        for field, errors in form.errors.items():
            raise CommandError(f"{OPTIONS[field]}: {errors[0]}")
        return form.instance
