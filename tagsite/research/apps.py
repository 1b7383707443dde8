from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

GROUP = "Researchers"
PERMISSIONS = [
    *(
        f"research.{verb}_{model}"
        for model in ("experiment", "arm")
        for verb in ("view", "add", "change", "delete")
    ),
    *(f"research.{verb}_{model}" for model in ("export", "replay") for verb in ("view", "add")),
    "research.view_dailyrollup",
]


class ResearchConfig(AppConfig):
    name = "tagsite.research"

    def ready(self) -> None:
        post_migrate.connect(ensure_researcher_group, sender=self)


def ensure_researcher_group(**_: Any) -> None:
    from tagsite.accounts.groups import ensure_group

    ensure_group(GROUP, PERMISSIONS)
