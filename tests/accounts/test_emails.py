"""Changing, confirming and resetting by e-mail, with a real SMTP server on loopback."""

import re
import socket
from email import message_from_bytes, policy
from importlib import import_module

import pytest
from aiosmtpd.controller import Controller
from allauth.account.models import EmailAddress
from django.db import connection
from django.test import Client

from tagsite.accounts.models import User
from tagsite.config import environment
from tests.support.fixtures import PASSWORD

OLD, NEW = "old@example.org", "new@example.org"
EMAIL_URL, RESET_URL = "/accounts/email/", "/accounts/password/reset/"

pytestmark = pytest.mark.django_db


class Mailbox:
    """An aiosmtpd handler that stores the latest body for each recipient."""

    def __init__(self):
        self.bodies = {}
        self.reply = "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        body = message_from_bytes(envelope.content, policy=policy.default).get_content()
        self.bodies |= dict.fromkeys(envelope.rcpt_tos, body)
        return self.reply

    def get_link(self, recipient):
        return re.search(r"http://testserver(/\S+)", self.bodies[recipient])[1]


@pytest.fixture
def mailbox(settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(Mailbox(), hostname="127.0.0.1", port=port)
    controller.start()
    settings.SENDS_EMAIL, settings.ACCOUNT_EMAIL_VERIFICATION = True, "optional"
    settings.MAILERS = {"default": environment.get_mailer_settings(f"smtp://127.0.0.1:{port}")}
    yield controller.handler
    controller.stop()


def sign_up(client, username="member", email=OLD):
    form = {"username": username, "email": email, "takes_part": "no"}
    form |= {"password1": PASSWORD, "password2": PASSWORD}
    return client.post("/accounts/signup/", form, follow=True).text


def change_email(client, email):
    return client.post(EMAIL_URL, {"email": email, "action_add": ""}, follow=True).text


def change_email_in_admin(superuser, email):
    url = f"/admin/accounts/user/{User.objects.get(username='member').pk}/change/"
    form = {"username": "member", "email": email, "is_active": "on"}
    form |= {"date_joined_0": "2020-01-01", "date_joined_1": "00:00"}
    return superuser.post(url, form, format="multipart", follow=True).text


def can_sign_in(login, password=PASSWORD):
    response = Client().post("/accounts/login/", {"login": login, "password": password})
    return response.status_code == 302


def get_stored_emails():
    """Return `User.email`, and each `EmailAddress` as (email, primary, verified)."""
    user = User.objects.get(username="member")
    rows = user.emailaddress_set.order_by("pk").values_list("email", "primary", "verified")
    return user.email, list(rows)


def test_without_a_mail_server_the_change_applies_at_once(client):
    sign_up(client)
    page = change_email(client, "New@example.org")
    assert f"is now {NEW}" in page
    assert "sent" not in page
    assert get_stored_emails() == (NEW, [(NEW, True, False)])
    assert (can_sign_in(OLD), can_sign_in(NEW)) == (False, True)


def test_admin_replaces_or_clears_the_address(client, superuser, mailbox):
    sign_up(client)
    client.post(mailbox.get_link(OLD))
    Client().post(RESET_URL, {"email": OLD})
    change_email_in_admin(superuser, "New@example.org")
    assert get_stored_emails() == (NEW, [(NEW, True, False)])
    assert (can_sign_in(OLD), can_sign_in(NEW)) == (False, True)
    assert "Bad Token" in Client().get(mailbox.get_link(OLD), follow=True).text
    change_email_in_admin(superuser, "")
    assert get_stored_emails() == ("", [])


def test_another_accounts_address_is_refused(client, superuser):
    sign_up(Client(), "other", NEW)
    sign_up(client)
    assert "already registered" in change_email(client, NEW)
    assert "already registered" in change_email_in_admin(superuser, NEW.upper())
    assert get_stored_emails() == (OLD, [(OLD, True, False)])


def test_a_confirmed_address_stays_until_the_new_one_is_confirmed(client, mailbox):
    assert f"was sent to {OLD}" in sign_up(client)
    client.post(mailbox.get_link(OLD))
    assert f"was sent to {NEW}" in change_email(client, NEW)
    assert get_stored_emails() == (OLD, [(OLD, True, True), (NEW, False, False)])
    client.post(mailbox.get_link(NEW))
    assert get_stored_emails() == (NEW, [(NEW, True, True)])
    assert (can_sign_in(OLD), can_sign_in(NEW)) == (False, True)


def test_an_unconfirmed_address_is_replaced_at_once(client, mailbox):
    sign_up(client)
    change_email(client, NEW)
    client.post(mailbox.get_link(OLD))
    assert get_stored_emails() == (NEW, [(NEW, True, False)])
    client.post(mailbox.get_link(NEW))
    assert get_stored_emails() == (NEW, [(NEW, True, True)])


def test_a_mailed_link_resets_the_password(client, mailbox):
    sign_up(Client())
    client.post(RESET_URL, {"email": OLD})
    password = "another long passphrase"
    form_url = client.get(mailbox.get_link(OLD)).url
    client.post(form_url, {"password1": password, "password2": password})
    assert (can_sign_in(OLD), can_sign_in(OLD, password)) == (False, True)


def test_a_refused_mail_is_reported_and_loses_nothing(client, mailbox):
    mailbox.reply = "451 Try again later"
    pages = [sign_up(client), change_email(client, NEW)]
    pages.append(Client().post(RESET_URL, {"email": NEW}, follow=True).text)
    for page in pages:
        assert "could not be sent" in page
        assert not re.search("was sent|have sent|email sent", page)
    assert get_stored_emails() == (NEW, [(NEW, True, False)])


@pytest.mark.parametrize(
    ("email", "rows", "expected_rows"),
    [
        ("New@example.org", [(OLD, True, True)], [(NEW, True, False)]),
        (NEW, [(OLD, True, True), (NEW, False, False)], [(NEW, True, False)]),
        ("", [(NEW, False, False)], [(NEW, True, False)]),
        ("", [(OLD, True, True)], []),
        (NEW, [], [(NEW, True, False)]),
        (OLD, *[[(OLD, True, True), (NEW, False, False)]] * 2),
    ],
    ids=["replaced", "replaced and synced", "blanked", "cleared", "no row", "pending"],
)
def test_the_migration_leaves_one_address(email, rows, expected_rows):
    [user] = User.objects.bulk_create([User(username="member", email=email)])
    for address, primary, verified in rows:
        EmailAddress.objects.create(user=user, email=address, primary=primary, verified=verified)
    migration = import_module("tagsite.accounts.migrations.0002_reconcile_email_addresses")
    with connection.cursor() as cursor:
        cursor.execute(migration.RECONCILE)
    assert get_stored_emails() == (expected_rows[0][0] if expected_rows else "", expected_rows)
