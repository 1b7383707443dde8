from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tagsite.accounts.models import User


class ResearchChoiceForm(forms.Form):
    """Part of the sign-up form. Neither answer is selected in advance."""

    takes_part = forms.TypedChoiceField(
        label=_("Take part in research on tag suggestions?"),
        help_text=_(
            "If you do, the suggestions you see, accept and reject are logged under a pseudonym. "
            "Suggestions work either way. You can withdraw later, which erases your log. "
            "Whichever you choose, researchers can download the titles, tags and dates of your "
            "public uploads, under a pseudonym."
        ),
        choices=[("yes", _("Yes, log my choices")), ("no", _("No, log nothing"))],
        coerce="yes".__eq__,
        widget=forms.RadioSelect,
    )

    def signup(self, request: HttpRequest, user: User) -> None:
        user.has_research_consent = self.cleaned_data["takes_part"]
        user.save(update_fields=["has_research_consent"])
