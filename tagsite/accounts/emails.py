"""An account's e-mail address, which both `User.email` and allauth's `EmailAddress` store."""

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.utils import filter_users_by_email
from django.db import transaction

from tagsite.accounts.models import User


def validate_unique_email(user: User, email: str) -> None:
    """Raise `ValidationError` if `email` belongs to an account other than `user`."""
    if any(other != user for other in filter_users_by_email(email)):
        raise get_adapter().validation_error("email_taken")


@transaction.atomic
def replace_email(user: User, email: str) -> None:
    """Make `email` the only address of `user`, or remove every address if it is empty."""
    # Saving first locks the row, which serializes concurrent replacements.
    user.email = email
    user.save(update_fields=["email"])
    EmailAddress.objects.filter(user=user).exclude(email=user.email).delete()
    if user.email:
        EmailAddress.objects.update_or_create(
            user=user, email=user.email, defaults={"primary": True}
        )
