"""Forms that change an e-mail address.

They cannot be in `forms`, which allauth imports while it defines their base class.
"""

from allauth.account.forms import AddEmailForm
from allauth.account.models import EmailAddress
from allauth.core import ratelimit
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import forms as auth_forms
from django.http import HttpRequest
from django.utils.translation import gettext as _

from tagsite.accounts import emails
from tagsite.accounts.models import User


class ChangeEmailForm(AddEmailForm):
    """Replaces the address at once, unless a verified one can stay until the new one is too."""

    def clean_email(self) -> str:
        email: str = super().clean_email()
        emails.validate_unique_email(self.user, email)
        return email

    def save(self, request: HttpRequest) -> EmailAddress:
        if settings.SENDS_EMAIL and EmailAddress.objects.get_verified(self.user):
            return super().save(request)
        emails.replace_email(self.user, self.cleaned_data["email"])
        messages.success(request, _("Your e-mail address is now %s.") % self.user.email)
        address = EmailAddress.objects.get_primary(self.user)
        if settings.SENDS_EMAIL and ratelimit.consume(
            request, action="confirm_email", key=address.email
        ):
            address.send_confirmation(request)
        return address


class UserChangeForm(auth_forms.UserChangeForm[User]):
    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        if email and "email" in self.changed_data:
            emails.validate_unique_email(self.instance, email)
        return email
