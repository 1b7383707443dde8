"""The tags that a user never wants suggested."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from recommender.normalization import make_tag_key
from tagsite.accounts.models import User

MAX_MUTED_TAGS = 1000


def mute_tag(account: User, name: str) -> None:
    if not (key := make_tag_key(name)):
        raise ValidationError({"tag": ValidationError(_("The tag is empty."), code="blank")})
    if account.muted_tags.exclude(key=key).count() >= MAX_MUTED_TAGS:
        message = _("You can mute at most %d tags. Undo some on your account page.")
        raise ValidationError({"tag": ValidationError(message % MAX_MUTED_TAGS, code="max_length")})
    account.muted_tags.get_or_create(key=key, defaults={"name": name})


def unmute_tag(account: User, name: str) -> None:
    account.muted_tags.filter(key=make_tag_key(name)).delete()
