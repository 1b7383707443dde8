"""The account page: research consent, muted tags, data export and account deletion."""

import secrets
from typing import cast

from allauth.account.forms import ReauthenticateForm
from allauth.decorators import rate_limit
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from tagsite.accounts.forms import ResearchChoiceForm
from tagsite.accounts.models import User
from tagsite.research.event_log import writer
from tagsite.web import account_export, services


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def show_account(request: HttpRequest) -> HttpResponse:
    account = cast(User, request.user)
    initial = {"takes_part": "yes" if account.has_research_consent else "no"}
    form = ResearchChoiceForm(request.POST or None, initial=initial)
    if not form.is_valid():
        return render(request, "site/account.html", {"form": form, "nonce": secrets.token_hex()})
    writer.set_consent(account, has_research_consent=form.cleaned_data["takes_part"])
    messages.success(
        request,
        _("You take part. Thank you.")
        if account.has_research_consent
        else _("You do not take part, and the log holds nothing of yours."),
    )
    return redirect("account")


@require_POST
@login_required
def unmute_tag(request: HttpRequest, pk: int) -> HttpResponse:
    cast(User, request.user).muted_tags.filter(pk=pk).delete()
    messages.success(request, _("That tag can be suggested to you again."))
    return redirect("account")


@require_GET
@never_cache
@login_required
def download_account_data(request: HttpRequest) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        account_export.stream_account_archive(cast(User, request.user)),
        content_type="application/zip",
        headers={"Content-Disposition": 'attachment; filename="tagsite-data.zip"'},
    )


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
@rate_limit(action="reauthenticate")
def delete_account(request: HttpRequest) -> HttpResponse:
    account = cast(User, request.user)
    form = ReauthenticateForm(request.POST or None, user=account)
    other_admins = User.objects.filter(is_superuser=True, is_active=True).exclude(pk=account.pk)
    is_last_admin = account.is_superuser and not other_admins.exists()
    if is_last_admin or not form.is_valid():
        context = {"form": form, "is_last_admin": is_last_admin}
        return render(request, "site/account_delete.html", context)
    services.delete_account(account)
    auth.logout(request)
    messages.success(request, _("Your account, your uploads and your log were deleted."))
    return redirect("home")
