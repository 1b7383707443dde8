from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.translation import gettext_lazy as _


class User(AbstractUser):
    has_research_consent = models.BooleanField(
        _("takes part in research"),
        default=False,
        help_text=_("Whether the suggestions this person sees, accepts and rejects are logged."),
    )

    def save(self, *args: Any, **kwargs: Any) -> None:
        # allauth looks addresses up in lower case, whichever form or command stored them.
        self.email = self.email.lower()
        super().save(*args, **kwargs)
