from django.apps import AppConfig
from django.conf import settings
from django.db.backends.signals import connection_created


class DeploymentConfig(AppConfig):
    name = "tagsite.deployment"

    def ready(self) -> None:
        if not settings.HAS_PRIVATE_DATABASE:
            from tagsite.deployment import key_checks

            connection_created.connect(key_checks.check_keys_once)
