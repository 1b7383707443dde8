"""Makes allauth report a mail as sent only if the mail server accepted it."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context as request_context
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

logger = logging.getLogger(__name__)

CONFIRMATION_MAIL_PREFIX = "account/email/email_confirmation"
CONFIRMATION_SENT_MESSAGE = "account/messages/email_confirmation_sent.txt"


class AccountAdapter(DefaultAccountAdapter):
    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        request = request_context.request
        is_confirmation = template_prefix.startswith(CONFIRMATION_MAIL_PREFIX)
        if settings.SENDS_EMAIL:
            try:
                super().send_mail(template_prefix, email, context)
            except OSError as error:  # SMTPException is a subclass.
                # The exception's text can contain the recipient's address.
                logger.error("Sending %s failed: %s", template_prefix, type(error).__name__)
            else:
                if is_confirmation:
                    messages.info(request, _("A confirmation link was sent to %s.") % email)
                return
        messages.error(request, _("The mail to %s could not be sent. Try again later.") % email)
        # Sign-up and address changes proceed unconfirmed. A reset must not reach its success page.
        if not is_confirmation:
            raise ImmediateHttpResponse(redirect(request.path))

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        """Drop the message that allauth adds whether or not `send_mail` succeeded."""
        if message_template != CONFIRMATION_SENT_MESSAGE:
            super().add_message(request, level, message_template, *args, **kwargs)
