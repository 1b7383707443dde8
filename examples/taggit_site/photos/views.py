from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.views.generic import CreateView, UpdateView
from django.views.generic.edit import ModelFormMixin
from taggit.forms import TagWidget

from photos.models import Photo
from photos.sync import sync_photo

TAGSITE_ATTRIBUTES = {
    "data-tagsite": True,
    "data-tagsite-format": "taggit",
    "data-tagsite-title": "#id_title",
    "data-tagsite-description": "#id_description",
}


class PhotoForm(forms.ModelForm):
    class Meta:
        model = Photo
        fields = ["author", "title", "description", "is_private", "tags"]
        widgets = {"tags": TagWidget(TAGSITE_ATTRIBUTES)}


class PhotoFormMixin(ModelFormMixin):
    model = Photo
    form_class = PhotoForm
    extra_context = {"tagsite_url": settings.TAGSITE_URL, "public_key": settings.TAGSITE_PUBLIC_KEY}

    def form_valid(self, form: PhotoForm) -> HttpResponse:
        response = super().form_valid(form)  # The tags are saved after `post_save`, here.
        # `robust` logs an exception, so a save succeeds while Tagsite is down.
        transaction.on_commit(lambda: sync_photo(self.object), robust=True)
        return response


class PhotoCreateView(PhotoFormMixin, CreateView):
    pass


class PhotoUpdateView(PhotoFormMixin, UpdateView):
    pass
