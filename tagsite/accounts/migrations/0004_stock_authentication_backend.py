from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations

OLD_BACKEND = "tagsite.accounts.backends.Backend"
NEW_BACKEND = "allauth.account.auth_backends.AuthenticationBackend"


def replace_backend_path(apps: Any, schema_editor: Any) -> None:
    """Django signs a session out if the backend that it names is no longer configured."""
    store = SessionStore()
    for session in apps.get_model("sessions.Session").objects.iterator():
        data = store.decode(session.session_data)
        if data.get(BACKEND_SESSION_KEY) == OLD_BACKEND:
            session.session_data = store.encode(data | {BACKEND_SESSION_KEY: NEW_BACKEND})
            session.save(update_fields=["session_data"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_rename_research_consent"), ("sessions", "0001_initial")]

    operations = [migrations.RunPython(replace_backend_path)]
