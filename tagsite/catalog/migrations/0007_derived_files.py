"""Replace redactions with derived files. Existing media become pending, so the workers derive them."""

import django.contrib.postgres.fields
from django.db import migrations, models

NEW_FIELDS = {
    "width": models.IntegerField(blank=True, null=True),
    "height": models.IntegerField(blank=True, null=True),
    "duration": models.FloatField(blank=True, null=True),
    "taken_at": models.DateTimeField(blank=True, null=True),
    "title": models.TextField(blank=True, default=""),
    "caption": models.TextField(blank=True, default=""),
    "sidecar_name": models.CharField(blank=True, default="", max_length=255),
    "is_original_shared": models.BooleanField(default=False),
    "state": models.CharField(
        choices=[("pending", "Pending"), ("ready", "Ready"), ("failed", "Failed")],
        default="pending",
        max_length=10,
    ),
    "attempted_at": models.DateTimeField(blank=True, null=True),
    "error": models.TextField(blank=True, default=""),
    "clean_copy": models.FileField(blank=True, default="", upload_to=""),
    "copy_media_type": models.CharField(blank=True, default="", max_length=200),
    "copy_size": models.BigIntegerField(default=0),
    "large_thumbnail": models.FileField(blank=True, default="", upload_to=""),
    "preview": models.FileField(blank=True, default="", upload_to=""),
    "waveform": django.contrib.postgres.fields.ArrayField(
        base_field=models.SmallIntegerField(), blank=True, default=list
    ),
}


class Migration(migrations.Migration):
    dependencies = [("catalog", "0006_database_cascades")]

    operations = [
        migrations.RemoveField("upload", "redactions"),
        migrations.RenameField("upload", "is_shareable", "is_cleanable"),
        *(migrations.AddField("upload", name, field) for name, field in NEW_FIELDS.items()),
        migrations.AddIndex(
            "upload",
            models.Index(
                models.F("resource"), condition=models.Q(state="pending"), name="upload_pending"
            ),
        ),
        migrations.RunSQL(
            "UPDATE catalog_upload SET is_cleanable = false, state = 'ready' WHERE kind = 'other'"
        ),
    ]
