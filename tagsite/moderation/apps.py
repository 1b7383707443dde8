from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

GROUP_NAME = "Moderators"
VIEW_PERMISSION = "catalog.view_tag"
CHANGE_PERMISSION = "catalog.change_tag"


class ModerationConfig(AppConfig):
    name = "tagsite.moderation"
    verbose_name = _("Moderation")

    def ready(self) -> None:
        post_migrate.connect(ensure_moderators_group, sender=self)


def ensure_moderators_group(**_: Any) -> None:
    from tagsite.accounts import groups

    groups.ensure_group(GROUP_NAME, [VIEW_PERMISSION, CHANGE_PERMISSION])
