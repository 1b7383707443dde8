from typing import Any

from allauth.account import admin as allauth_admin
from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tagsite.accounts import emails
from tagsite.accounts.email_forms import UserChangeForm
from tagsite.accounts.models import User
from tagsite.core.admin import NoDeleteMixin
from tagsite.core.changelists import LargeTableAdmin

admin.site.site_header = admin.site.site_title = _("Tagsite admin")
# Django's own sign-in page would get round the throttling of the site's.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]

# An address is edited with its user.
admin.site.unregister(allauth_admin.EmailAddress)


@admin.register(User)
class UserAdmin(NoDeleteMixin, LargeTableAdmin, auth_admin.UserAdmin[User]):
    form = UserChangeForm
    list_display = [
        "username",
        "email",
        "is_staff",
        "is_active",
        "has_research_consent",
        "date_joined",
    ]
    fieldsets = [
        *(auth_admin.UserAdmin.fieldsets or ()),
        (None, {"fields": ["has_research_consent"]}),
    ]
    # Only the person concerned can consent.
    readonly_fields = ["has_research_consent"]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "email" in form.changed_data:
            emails.replace_email(obj, obj.email)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if "groups" in form.changed_data and form.cleaned_data["groups"]:
            # Every group's work is done in admin, which is closed to anyone but staff.
            User.objects.filter(pk=form.instance.pk).update(is_staff=True)
