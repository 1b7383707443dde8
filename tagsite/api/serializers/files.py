"""A resource's file as JSON, as one viewer may see it."""

from typing import Any

from django.urls import reverse
from rest_framework import serializers

from tagsite.catalog import downloads
from tagsite.catalog.models import Resource, Upload

OWNER_ONLY = "For the owner only."


class FileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(
        help_text="The uploaded name for the owner. For others, the title and the extension."
    )
    size = serializers.IntegerField()
    kind = serializers.ChoiceField(["audio", "image", "video", "other"])
    media_type = serializers.CharField()
    url = serializers.CharField(
        allow_null=True, help_text="The original for the owner. For others, the clean copy."
    )
    thumbnail = serializers.CharField(allow_null=True)
    large_thumbnail = serializers.CharField(allow_null=True, help_text="Also a video's poster.")
    preview = serializers.CharField(allow_null=True, help_text="What a browser can show or play.")
    state = serializers.ChoiceField(Upload.State.values, help_text="Of the derived files.")
    width = serializers.IntegerField(allow_null=True)
    height = serializers.IntegerField(allow_null=True)
    duration = serializers.FloatField(allow_null=True, help_text="In seconds.")
    waveform = serializers.ListField(child=serializers.IntegerField(), help_text="Peaks, 0 to 100.")
    taken_at = serializers.CharField(allow_null=True, help_text="ISO 8601, without a time zone.")
    cleanable = serializers.BooleanField(help_text="Whether others can get a clean copy.")
    original_shared = serializers.BooleanField(help_text="Whether others get the original.")
    keywords = serializers.ListField(child=serializers.CharField(), help_text=OWNER_ONLY)
    title = serializers.CharField(allow_blank=True, help_text=f"From its metadata. {OWNER_ONLY}")
    caption = serializers.CharField(allow_blank=True, help_text=OWNER_ONLY)
    sidecar = serializers.CharField(
        allow_blank=True, help_text=f"The name of the XMP file that joined it. {OWNER_ONLY}"
    )


def serialize_file(resource: Resource, account_id: int | None) -> dict[str, Any] | None:
    """Makes no query for a resource loaded with `select_details`."""
    upload: Upload | None = getattr(resource, "upload", None)
    if upload is None:
        return None

    def get_url(view_name: str, file: object) -> str | None:
        return reverse(view_name, args=[resource.pk]) if file else None

    is_owner = resource.is_owned_by(account_id)
    download = downloads.get_download(upload, account_id)
    preview_url = get_url("preview", downloads.get_preview(upload))
    is_displayable = (
        upload.kind in ("audio", "video") or upload.media_type in downloads.BROWSER_IMAGE_TYPES
    )
    return {
        "name": download.name if download else upload.get_download_name(account_id),
        "size": (download or upload).size,
        "kind": upload.kind,
        "media_type": (download or upload).media_type,
        "url": get_url("file", download),
        "thumbnail": get_url("thumbnail", upload.thumbnail),
        "large_thumbnail": get_url("large-thumbnail", upload.large_thumbnail),
        "preview": preview_url or get_url("file", is_displayable and download),
        "state": upload.state,
        "width": upload.width,
        "height": upload.height,
        "duration": upload.duration,
        "waveform": upload.waveform,
        "taken_at": upload.taken_at and f"{upload.taken_at:%Y-%m-%dT%H:%M:%S}",
        "cleanable": upload.is_cleanable,
        "original_shared": upload.is_original_public,
        "keywords": upload.keywords if is_owner else [],
        "title": upload.title if is_owner else "",
        "caption": upload.caption if is_owner else "",
        "sidecar": upload.sidecar_name if is_owner else "",
    }
