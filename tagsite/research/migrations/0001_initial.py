import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import tagsite.research.measures
import tagsite.research.models
import tagsite.suggestions.models


def without_statistics(table: str, *columns: str) -> migrations.RunSQL:
    changes = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in columns)
    return migrations.RunSQL(f"ALTER TABLE {table} {changes}", migrations.RunSQL.noop)


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("suggestions", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tagging",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "client",
                    models.CharField(
                        choices=[
                            ("page", "Page"),
                            ("embedded", "Embedded"),
                            ("extension", "Extension"),
                        ],
                        max_length=10,
                    ),
                ),
                ("is_staff", models.BooleanField()),
                ("is_simulated", models.BooleanField()),
                (
                    "started_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("writes", models.IntegerField(db_default=1)),
                (
                    "in_summaries",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("counted", "Counted"),
                            ("left out", "Left Out"),
                        ],
                        db_default="pending",
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Refresh",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("caught_up_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Simulation",
            fields=[
                (
                    "collection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="Names it in exports.", unique=True, verbose_name="short name"
                    ),
                ),
                (
                    "hypothesis",
                    models.TextField(
                        blank=True,
                        help_text="What you expect, written before you know.",
                        verbose_name="hypothesis",
                    ),
                ),
                (
                    "primary_measure",
                    models.CharField(
                        choices=tagsite.research.measures.measure_choices,
                        default="suggested",
                        help_text="The one measure that decides the result. The others are exploratory.",
                        max_length=30,
                        verbose_name="primary measure",
                    ),
                ),
                (
                    "starts_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="starts"),
                ),
                ("ends_at", models.DateTimeField(verbose_name="ends")),
                (
                    "seed",
                    models.CharField(
                        default=tagsite.research.models.new_seed, editable=False, max_length=16
                    ),
                ),
                (
                    "launched_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="launched"),
                ),
                (
                    "stopped_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="stopped early"),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="experiments",
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Arm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(db_index=False, max_length=30, verbose_name="name")),
                (
                    "method",
                    models.CharField(
                        choices=tagsite.research.models.arm_methods,
                        max_length=30,
                        verbose_name="method",
                    ),
                ),
                ("options", models.JSONField(blank=True, default=dict, verbose_name="options")),
                (
                    "weight",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="weight",
                    ),
                ),
                (
                    "recommender",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="suggestions.recommender",
                    ),
                ),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="arms",
                        to="research.experiment",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("exported_by", models.CharField(max_length=150, verbose_name="exported by")),
                (
                    "channel",
                    models.CharField(
                        choices=[("admin", "Admin"), ("api", "API"), ("command", "Command line")],
                        max_length=10,
                        verbose_name="channel",
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                ("table", models.CharField(max_length=20, verbose_name="table")),
                ("format", models.CharField(max_length=10, verbose_name="format")),
                ("filters", models.JSONField(verbose_name="filters")),
                ("manifest", models.JSONField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                (
                    "tagging",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="research.tagging",
                    ),
                ),
                (
                    "saved_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "origins",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "new_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), db_default=[], size=None
                    ),
                ),
                ("is_confirmed", models.BooleanField()),
            ],
        ),
        migrations.AddField(
            model_name="tagging",
            name="arm",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="taggings",
                to="research.arm",
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="taggings",
                to="catalog.collection",
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="resource",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="catalog.resource",
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="tagger",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="taggings",
                to="catalog.tagger",
            ),
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.DateField(blank=True, null=True, verbose_name="from")),
                ("until", models.DateField(blank=True, null=True, verbose_name="to")),
                ("with_staff", models.BooleanField(default=False, verbose_name="include staff")),
                (
                    "method",
                    models.CharField(
                        choices=tagsite.suggestions.models.method_choices,
                        max_length=30,
                        verbose_name="method",
                    ),
                ),
                ("options", models.JSONField(blank=True, default=dict, verbose_name="options")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("report", models.TextField(editable=False)),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.collection",
                    ),
                ),
                (
                    "experiment",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="research.experiment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ServedList",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "served_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "entered",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "rejected",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("method", models.CharField(blank=True, max_length=30)),
                ("snapshot_id", models.BigIntegerField(blank=True, null=True)),
                ("is_fallback", models.BooleanField()),
                ("latency_ms", models.FloatField()),
                (
                    "slot_tag_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(null=True), size=None
                    ),
                ),
                (
                    "slot_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "slot_names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "slot_scores",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(), size=None
                    ),
                ),
                ("chosen_slots", models.SmallIntegerField()),
                (
                    "title_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), db_default=[], size=None
                    ),
                ),
                (
                    "private_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), db_default=[], size=None
                    ),
                ),
                (
                    "tagging",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lists",
                        to="research.tagging",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sequence", models.IntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("seen", "Seen"),
                            ("accept", "Accept"),
                            ("reject", "Reject"),
                            ("undo", "Undo"),
                            ("typed", "Typed"),
                            ("removed", "Removed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.TextField(blank=True)),
                ("count", models.SmallIntegerField(blank=True, null=True)),
                ("client_time", models.DateTimeField(blank=True, null=True)),
                (
                    "server_time",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "tagging",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="research.tagging",
                    ),
                ),
                (
                    "list",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="research.servedlist",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("is_staff", models.BooleanField()),
                ("is_simulated", models.BooleanField()),
                ("is_readable", models.BooleanField()),
                ("method", models.CharField(max_length=30)),
                ("snapshot_id", models.BigIntegerField(null=True)),
                (
                    "counts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), size=None
                    ),
                ),
                (
                    "arm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="research.arm",
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.collection",
                    ),
                ),
                (
                    "tagger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.tagger",
                    ),
                ),
            ],
            options={
                "verbose_name": "dashboard",
                "verbose_name_plural": "dashboard",
            },
        ),
        migrations.AddConstraint(
            model_name="arm",
            constraint=models.UniqueConstraint(
                fields=("experiment", "name"), name="arm_unique_name"
            ),
        ),
        migrations.AddIndex(
            model_name="tagging",
            index=models.Index(models.F("started_at"), models.F("id"), name="tagging_in_order"),
        ),
        migrations.AddIndex(
            model_name="tagging",
            index=models.Index(
                models.F("tagger"), models.F("started_at"), name="tagging_by_tagger"
            ),
        ),
        migrations.AddIndex(
            model_name="tagging",
            index=models.Index(
                models.F("started_at"),
                condition=models.Q(("in_summaries", "pending")),
                name="tagging_pending",
            ),
        ),
        migrations.AddIndex(
            model_name="summary",
            index=models.Index(models.F("tagger"), models.F("day"), name="summary_by_tagger"),
        ),
        # No query filters on these arrays. Their statistics would cost a core a second at a time
        # while suggestions are served, and would keep samples of tags that have been erased.
        without_statistics(
            "research_servedlist",
            *("entered", "rejected", "title_keys", "private_keys"),
            *("slot_tag_ids", "slot_keys", "slot_names", "slot_scores"),
        ),
        without_statistics("research_outcome", "keys", "names", "origins", "new_keys"),
    ]
