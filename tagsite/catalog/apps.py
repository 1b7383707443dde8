from typing import Any

from django.apps import AppConfig
from django.apps.registry import Apps
from django.db.models.signals import post_migrate

DEFAULT_COLLECTION = "default"


class CatalogConfig(AppConfig):
    name = "tagsite.catalog"

    def ready(self) -> None:
        post_migrate.connect(create_default_collection, sender=self)


def create_default_collection(app_config: AppConfig, apps: Apps | None = None, **_: Any) -> None:
    """A signal rather than a data migration, so that it also follows `flush`."""
    collection = (
        apps.get_model("catalog.Collection") if apps else app_config.get_model("Collection")
    )
    collection._default_manager.get_or_create(
        slug=DEFAULT_COLLECTION, defaults={"name": "Tagsite", "is_open": True}
    )
