"""Ready-made groups, which apps provide after every migration."""

from collections.abc import Iterable

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission


def ensure_group(name: str, permissions: Iterable[str]) -> None:
    """Create the group, or add what it lacks. Permissions are named as `app.codename`."""
    group, _ = Group.objects.get_or_create(name=name)
    permission_names = [permission.split(".") for permission in permissions]
    for app_label in {app_label for app_label, _ in permission_names}:
        # Django creates them app by app, and may not have reached this one yet.
        create_permissions(apps.get_app_config(app_label), verbosity=0)
    group.permissions.add(
        *(
            Permission.objects.get(content_type__app_label=app_label, codename=codename)
            for app_label, codename in permission_names
        )
    )
