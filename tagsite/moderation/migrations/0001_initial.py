import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "tag",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChangeSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author_name", models.CharField(max_length=150, verbose_name="who")),
                ("reason", models.TextField(blank=True, verbose_name="why")),
                (
                    "made_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), verbose_name="when"
                    ),
                ),
                ("size", models.IntegerField()),
                ("is_reversal", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="change_sets",
                        to="catalog.collection",
                    ),
                ),
                (
                    "undoes",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undone_by",
                        to="moderation.changeset",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
                "verbose_name_plural": "history",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Duplicate",
            fields=[
                (
                    "tag",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="catalog.tag",
                    ),
                ),
                (
                    "clue",
                    models.CharField(
                        choices=[
                            ("punctuation", "Hyphens, spaces or accents"),
                            ("plural", "Singular and plural"),
                            ("typo", "One letter apart"),
                            ("company", "Used in the same company"),
                        ],
                        max_length=20,
                        verbose_name="clue",
                    ),
                ),
                ("company", models.FloatField()),
                ("score", models.FloatField()),
                (
                    "other",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "verbose_name": "likely duplicate",
                "verbose_name_plural": "likely duplicates",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Edit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field", models.CharField(max_length=10)),
                ("other_id", models.BigIntegerField(null=True)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="edits",
                        to="moderation.changeset",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="edits",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="NewTag",
            fields=[
                (
                    "tag",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="catalog.tag",
                    ),
                ),
                ("taggers", models.IntegerField(verbose_name="taggers")),
            ],
            options={
                "verbose_name": "new tag",
                "verbose_name_plural": "new tags",
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        models.OrderBy(models.F("taggers"), descending=True),
                        models.OrderBy(models.F("tag"), descending=True),
                        name="new_tag_by_taggers",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dismissals_as_other",
                        to="catalog.tag",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dismissals",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        models.F("tag"), models.F("other"), name="dismissal_unique"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("tag__lt", models.F("other"))),
                        name="dismissal_in_order",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="why")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("declined", "Declined"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "made_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.resource",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "verbose_name": "proposed tag",
                "verbose_name_plural": "proposed tags",
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        models.F("id"),
                        condition=models.Q(("status", "pending")),
                        name="proposal_pending",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("resource"), models.F("tag"), name="proposal_unique"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Reception",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accepts", models.IntegerField()),
                ("rejects", models.IntegerField()),
                ("people", models.IntegerField()),
                ("rejecters", models.IntegerField()),
                ("share", models.FloatField()),
                ("score", models.FloatField()),
                (
                    "given",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.tag",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "verbose_name": "rejected suggestion",
                "verbose_name_plural": "most rejected",
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        models.OrderBy(models.F("score"), descending=True),
                        models.OrderBy(models.F("share"), descending=True),
                        models.F("id"),
                        name="reception_worst_first",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job", models.CharField(max_length=20)),
                ("revision", models.BigIntegerField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(default=0)),
                ("position", models.BigIntegerField(default=0)),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.collection",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        models.F("collection"), models.F("job"), name="run_unique"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("merge", "Merge into the other tag"),
                            ("rename", "Rename"),
                            ("split", "Stop being an alias"),
                            ("block", "Block"),
                            ("unsuggest", "Allow, but never suggest"),
                            ("allow", "Allow"),
                            ("keep", "Allow, and mark as reviewed"),
                            ("suppress", "Never suggest after the other tag"),
                            ("unsuppress", "Suggest after the other tag again"),
                            ("dismiss", "Not a duplicate of the other tag"),
                            ("approve", "Approve"),
                            ("decline", "Decline"),
                        ],
                        max_length=10,
                    ),
                ),
                ("tag_name", models.TextField()),
                ("other_name", models.TextField(blank=True)),
                ("tag_is_own_word", models.BooleanField()),
                ("other_is_own_word", models.BooleanField()),
                (
                    "change_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="moderation.changeset",
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="steps_as_other",
                        to="catalog.tag",
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.resource",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="steps",
                        to="catalog.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        models.F("change_set"), models.F("position"), name="step_in_order"
                    )
                ],
            },
        ),
    ]
