import importlib
from datetime import timedelta

from django.apps import apps
from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.cache import caches
from django.utils import timezone

from tagsite.deployment import tasks


def test_expired_sessions_are_cleared(owner, outsider):
    ended = Session.objects.filter(pk=outsider.session.session_key)
    ended.update(expire_date=timezone.now() - timedelta(seconds=1))
    tasks.clear_sessions()
    assert Session.objects.get().pk == owner.session.session_key


def test_a_session_with_the_released_backend_path_stays_signed_in(owner):
    migration = importlib.import_module(
        "tagsite.accounts.migrations.0004_stock_authentication_backend"
    )
    session = owner.session
    session[BACKEND_SESSION_KEY] = migration.OLD_BACKEND
    session.save()
    assert owner.get("/upload/").status_code == 302
    migration.replace_backend_path(apps, None)
    caches["sessions"].clear()
    assert owner.get("/upload/").status_code == 200
