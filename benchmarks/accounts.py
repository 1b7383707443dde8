"""The pages for accounts, which the catalog benchmark times."""

from benchmarks.visits import REPEATS, visitor

PASSWORD = "a long benchmark passphrase"
# Under /accounts/. Those for codes are switched off, and only redirect.
OPEN_PAGES = ["login", "signup", "inactive", "confirm-email", "password/reset"]
OPEN_PAGES += ["password/reset/done", "password/reset/key/done"]
OWN_PAGES = ["logout", "email", "password/change", "reauthenticate"]
REDIRECTS = ["password/set", "login/code/confirm", "reauthenticate/code/confirm"]


def fill(count: int) -> None:
    """Accounts with addresses, among which signing in must find one."""
    from allauth.account.models import EmailAddress

    from tagsite.accounts.models import User
    from tagsite.core import db

    users = [User(username=f"u{n}", email=f"u{n}@example.org") for n in range(count)]
    User.objects.bulk_create(users, 2000)
    addresses = (EmailAddress(user=user, email=user.email, primary=True) for user in users)
    EmailAddress.objects.bulk_create(addresses, 2000)
    db.execute("ANALYZE accounts_user, account_emailaddress")


def measure(label: str) -> None:
    """An account's life, a few times over. Hashing a password is slow on purpose."""
    from allauth.account.forms import default_token_generator
    from allauth.account.models import EmailConfirmationHMAC
    from allauth.account.utils import user_pk_to_url_str

    from tagsite.accounts.models import User

    twice = {"password1": PASSWORD, "password2": PASSWORD}
    with visitor(label, at_most=1000) as person:
        person.open({page: [f"/accounts/{page}/"] * 30 for page in OPEN_PAGES})
        for name in map("newcomer{}".format, range(REPEATS)):
            email = f"{name}@example.org"
            known = {"username": name, "email": email, "takes_part": "yes"}
            person.submit("signing up", "/accounts/signup/", **known, **twice)
            account = User.objects.get(username=name)
            person.open({page: [f"/accounts/{page}/"] * 5 for page in OWN_PAGES})
            for page in REDIRECTS:
                person.call(page, "get", f"/accounts/{page}/")
            person.call("making a token", "post", "/account/tokens/", {"name": "laptop"})
            person.submit("revoking it", f"/account/tokens/{account.keys.get().pk}/revoke/")
            person.submit("withdrawing from research", "/account/", takes_part="no")
            key = EmailConfirmationHMAC(account.emailaddress_set.get()).key  # type: ignore[attr-defined]
            person.submit("confirming an address", f"/accounts/confirm-email/{key}/")
            person.submit("changing it", "/accounts/email/", email=f"new-{email}", action_add="")
            person.submit("proving a password", "/accounts/reauthenticate/", password=PASSWORD)
            person.submit(
                "changing a password", "/accounts/password/change/", oldpassword=PASSWORD, **twice
            )
            person.submit("signing out", "/accounts/logout/")
            person.submit("asking for a reset", "/accounts/password/reset/", email=email)
            account.refresh_from_db()
            key = f"{user_pk_to_url_str(account)}-{default_token_generator.make_token(account)}"
            link = person.call("a reset link", "get", f"/accounts/password/reset/key/{key}/")
            person.submit("resetting a password", link["Location"], **twice)
            person.submit("signing in", "/accounts/login/", login=name, password=PASSWORD)
            person.submit("deleting an empty account", "/account/delete/", password=PASSWORD)
