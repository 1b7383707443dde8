"""Creating and revoking personal tokens."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tagsite.accounts.models import User
from tagsite.apikeys import keys
from tagsite.catalog.models import Key
from tagsite.web.forms import TokenForm

MAX_TOKENS = 20


@require_POST
@never_cache
@login_required
@transaction.atomic
def create_token(request: HttpRequest) -> HttpResponse:
    """Render the token in the response, since a message would store it in a cookie or session."""
    account = cast(User, request.user)
    submission_digest = keys.compute_submission_digest(request.POST)
    if keys.find_by_submission(submission_digest):
        message = _(
            "That token was already created, and cannot be shown again. "
            "If you did not copy it, revoke it and create another."
        )
        messages.warning(request, message)
        return redirect("account")
    key = Key(kind=Key.Kind.PERSONAL, account=account, submission_digest=submission_digest)
    form = TokenForm(request.POST, instance=key)
    if account.keys.count() >= MAX_TOKENS:
        form.add_error("name", _("You have %d tokens. Revoke one first.") % MAX_TOKENS)
    if not form.is_valid():
        messages.error(request, str(form.errors["name"][0]))
        return redirect("account")
    context = {"token": keys.issue_key(form.instance), "site_url": request.build_absolute_uri("/")}
    return render(request, "site/token.html", context)


@require_POST
@login_required
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(cast(User, request.user).keys, pk=pk).delete()
    messages.success(request, _("The token no longer works."))
    return redirect("account")
