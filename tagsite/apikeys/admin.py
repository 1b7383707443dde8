"""Keys in admin, and the steps from a new collection to a working snippet."""

import re
import secrets
import shlex
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tagsite.apikeys import keys
from tagsite.catalog.models import Collection, Key
from tagsite.core.admin import NoDeleteMixin

MAX_ORIGINS = 100


class OriginsField(forms.Field):
    widget = forms.Textarea(attrs={"rows": 3, "placeholder": "https://example.org"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        origins = re.findall(r"[^\s,]+", value or "")
        if len(origins) > MAX_ORIGINS:
            raise forms.ValidationError(_("A key takes at most %d origins.") % MAX_ORIGINS)
        return list(dict.fromkeys(map(keys.validate_origin, origins)))


class KeyForm(forms.ModelForm[Key]):
    origins = OriginsField(
        required=False,
        help_text=_("For a public key: the sites that may use it, one on each line."),
    )

    class Meta:
        model = Key
        fields = ["collection", "kind", "origins", "name", "source_name"]
        help_texts = {
            "source_name": _(
                "The import whose user and resource ids your site uses. "
                "Leave it empty unless the collection has several."
            )
        }

    def clean(self) -> dict[str, Any]:
        super().clean()
        data = self.cleaned_data
        is_public = data.get("kind", self.instance.kind) == Key.Kind.PUBLIC
        if "origins" in data and is_public != bool(data["origins"]):
            self.add_error("origins", _("A public key needs an origin, and a secret key has none."))
        if collection := data.get("collection", self.instance.collection):
            try:
                data["source_name"] = keys.validate_source_name(
                    collection, data.get("source_name", "")
                )
            except forms.ValidationError as error:
                self.add_error("source_name", error)
        return data


@admin.register(Key)
class KeyAdmin(NoDeleteMixin, admin.ModelAdmin[Key]):
    """The keys of collections. Personal tokens are managed on the account page."""

    form = KeyForm
    list_display = ["visible_text", "kind", "collection", "name", "origins", "is_active"]
    list_filter = ["collection"]
    list_select_related = ["collection"]
    radio_fields = {"kind": admin.VERTICAL}
    actions = ["revoke"]

    class Media:
        css = {"all": ["catalog/keys.css"]}
        js = ["catalog/keys.js"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Key]:
        return super().get_queryset(request).exclude(kind=Key.Kind.PERSONAL)

    def get_fields(self, request: HttpRequest, obj: Key | None = None) -> Any:
        if obj is None:
            return KeyForm.Meta.fields
        origins = ["origins"] if obj.kind == Key.Kind.PUBLIC else []
        return ["collection", "visible_text", *origins, "name", "source_name", "is_active"]

    def get_readonly_fields(self, request: HttpRequest, obj: Key | None = None) -> list[str]:
        return ["collection", "visible_text", "is_active"] if obj else []

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["choices"] = [
            (Key.Kind.PUBLIC, _("Public key: for your pages, to get suggestions")),
            (Key.Kind.SECRET, _("Secret key: for your server, to save tags and sign user ids")),
        ]
        return super().formfield_for_choice_field(db_field, request, **kwargs)

    @transaction.atomic
    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if key := keys.find_by_submission(keys.compute_submission_digest(request.POST)):
            message = _(
                "This form has already created the key %s, so no other was created. "
                "If you did not copy it, revoke it and add another."
            )
            self.message_user(request, message % key.visible_text, messages.WARNING)
            return redirect("admin:catalog_key_change", key.pk)
        return super().add_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Key, form: Any, change: bool) -> None:
        if change:
            # Saving every field could undo a revocation made meanwhile.
            obj.save(update_fields=form.changed_data)
        else:
            obj.submission_digest = keys.compute_submission_digest(request.POST)
            request.issued_key = keys.issue_key(obj)  # type: ignore[attr-defined]

    def response_add(self, request: HttpRequest, obj: Key, *args: Any, **kwargs: Any) -> Any:
        if obj.kind == Key.Kind.PUBLIC:
            return redirect("admin:catalog_collection_change", obj.collection_id)
        # Not a redirect with a message, which would store the key in a cookie or a session.
        context = {"title": _("Your secret key"), "key": obj, "media": self.media}
        context |= {"text": request.issued_key, **self.admin_site.each_context(request)}  # type: ignore[attr-defined]
        return TemplateResponse(request, "admin/catalog/key/issued.html", context)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        key = context["original"]
        if key and key.kind == Key.Kind.PUBLIC and not key.revoked_at:
            context["snippet"] = _render_snippet(request, key)
        context["nonce"] = secrets.token_hex()
        context |= {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().render_change_form(request, context, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Key) -> HttpResponse:
        if "_revoke" in request.POST:
            self.revoke(request, Key.objects.filter(pk=obj.pk))
            return redirect("admin:catalog_collection_change", obj.collection_id)
        return super().response_change(request, obj)

    @admin.display(description=_("Active"), boolean=True)
    def is_active(self, key: Key) -> bool:
        return key.revoked_at is None

    @admin.action(description=_("Revoke the selected keys"), permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Key]) -> None:
        for key in queryset.filter(revoked_at=None):
            self.log_change(request, key, "Revoked.")
        self.message_user(request, _("Keys revoked: %d.") % keys.revoke_keys(queryset))


@admin.register(Collection)
class CollectionAdmin(NoDeleteMixin, admin.ModelAdmin[Collection]):
    list_display = ["name", "slug", "is_open"]
    fields = ["name", "slug", "is_open"]

    class Media:
        css = KeyAdmin.Media.css
        js = KeyAdmin.Media.js

    def get_prepopulated_fields(self, request: HttpRequest, obj: Any = None) -> dict[str, Any]:
        return {} if obj else {"slug": ["name"]}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if context["original"] and request.user.has_perm("catalog.view_key"):
            context["setup"] = _get_setup_steps(request, context["original"])
        return super().render_change_form(request, context, *args, **kwargs)

    def response_post_save_add(self, request: HttpRequest, obj: Collection) -> HttpResponseRedirect:
        """Redirect to the collection's page, which has the setup checklist."""
        return HttpResponseRedirect(reverse("admin:catalog_collection_change", args=[obj.pk]))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [] if obj is None else ["slug", "is_open"] if obj.is_default else ["slug"]

    def save_model(self, request: HttpRequest, obj: Collection, form: Any, change: bool) -> None:
        # Saving every field would write back a revision that an upload has since advanced.
        obj.save(update_fields=form.changed_data if change else None)


def _get_setup_steps(request: HttpRequest, collection: Collection) -> dict[str, Any]:
    """Return the template context of the setup checklist on a collection's page."""
    active = collection.keys.filter(revoked_at=None).order_by("pk")
    command = ["python", "manage.py", "import_tags", "FILE", "--collection", collection.slug]
    if source_name := keys.get_default_source_name(collection):
        command += ["--source", source_name]
    return {
        "tags": collection.tags.filter(uses__gt=0).count(),
        "import_command": shlex.join(command),
        "snippets": {
            key: _render_snippet(request, key) for key in active.filter(kind=Key.Kind.PUBLIC)
        },
        "secret_keys": active.filter(kind=Key.Kind.SECRET),
    }


def _render_snippet(request: HttpRequest, key: Key) -> str:
    return keys.render_snippet(key, request.build_absolute_uri(reverse("embed")))
