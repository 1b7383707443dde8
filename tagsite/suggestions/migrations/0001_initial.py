import django.db.models.deletion
from django.db import migrations, models

import tagsite.suggestions.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recommender",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        choices=tagsite.suggestions.models.method_choices,
                        default="blend",
                        max_length=30,
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        blank=True, default=dict, help_text='As JSON, for example {"min_uses": 2}.'
                    ),
                ),
                (
                    "is_live",
                    models.BooleanField(
                        default=False, help_text="It answers the collection's requests."
                    ),
                ),
                (
                    "rebuild_minutes",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="0 rebuilds whenever the data has changed. A withdrawal never waits.",
                        verbose_name="minutes between rebuilds",
                    ),
                ),
                ("needed_until", models.DateTimeField(editable=False, null=True)),
                ("checked_at", models.DateTimeField(editable=False, null=True)),
                ("requested_at", models.DateTimeField(editable=False, null=True)),
                ("held_at", models.DateTimeField(editable=False, null=True)),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recommenders",
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("ready", "Ready"),
                            ("retired", "Retired"),
                            ("rolled back", "Rolled back"),
                            ("damaged", "Damaged"),
                            ("failed", "Failed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("method", models.CharField(max_length=30)),
                ("options", models.JSONField()),
                ("revision", models.BigIntegerField()),
                ("started_at", models.DateTimeField()),
                ("build_seconds", models.FloatField()),
                ("posts", models.IntegerField(default=0)),
                ("has_synthetic_data", models.BooleanField(default=False)),
                ("file", models.FileField(blank=True, upload_to="")),
                ("size", models.BigIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("scored_at", models.DateTimeField(blank=True, null=True)),
                ("score", models.FloatField(blank=True, null=True, verbose_name="held-out F")),
                ("scored_posts", models.IntegerField(blank=True, null=True)),
                (
                    "recommender",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="snapshots",
                        to="suggestions.recommender",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SuppressedPair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "given",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="suppresses",
                        to="catalog.tag",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="suppressed_after",
                        to="catalog.tag",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="recommender",
            constraint=models.UniqueConstraint(
                models.F("collection"),
                condition=models.Q(("is_live", True)),
                name="recommender_one_live",
            ),
        ),
        migrations.AddIndex(
            model_name="snapshot",
            index=models.Index(
                models.F("recommender"),
                condition=models.Q(("state", "ready")),
                name="snapshot_ready",
            ),
        ),
        migrations.AddConstraint(
            model_name="suppressedpair",
            constraint=models.UniqueConstraint(
                models.F("given"), models.F("tag"), name="suppressed_pair_unique"
            ),
        ),
    ]
