import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0007_derived_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="EmbeddingJob",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("phrase", models.TextField(blank=True)),
                ("file_name", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("is_finished", models.BooleanField(default=False)),
                ("encoder_id", models.CharField(blank=True, max_length=100)),
                ("vector", models.BinaryField(null=True)),
                ("decode_error", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="EncoderStatus",
            fields=[
                ("encoder_id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preparing", "Downloading"),
                            ("ready", "Ready"),
                            ("failed", "Unavailable"),
                            ("disabled", "Turned off by TAGSITE_ENCODERS"),
                        ],
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="UploadEmbedding",
            fields=[
                (
                    "upload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DB_CASCADE,
                        primary_key=True,
                        related_name="embedding",
                        serialize=False,
                        to="catalog.upload",
                    ),
                ),
                ("encoder_id", models.CharField(max_length=100)),
                ("vector", models.BinaryField(null=True)),
                ("sha256", models.CharField(blank=True, db_index=True, max_length=64)),
                ("attempt_count", models.SmallIntegerField(default=0)),
                (
                    "attempted_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
