import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "is_open",
                    models.BooleanField(
                        default=False, help_text="Anyone may browse it and ask it for suggestions."
                    ),
                ),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                ("withdrawal_revision", models.BigIntegerField(default=0, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="Resource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=500)),
                ("title", models.CharField(blank=True, max_length=1000)),
                ("title_words", django.contrib.postgres.search.SearchVectorField(editable=False)),
                ("is_private", models.BooleanField(default=False)),
                ("is_draft", models.BooleanField(default=False)),
                ("is_taken_down", models.BooleanField(db_default=False)),
                (
                    "is_public",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Q(("is_draft", False), ("is_private", False)),
                        output_field=models.BooleanField(),
                    ),
                ),
                (
                    "changed_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="resources",
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "resource",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="catalog.resource",
                    ),
                ),
                ("file", models.FileField(upload_to="")),
                ("thumbnail", models.FileField(blank=True, upload_to="")),
                ("name", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("kind", models.CharField(max_length=10)),
                ("media_type", models.CharField(max_length=200)),
                (
                    "keywords",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("redactions", models.JSONField(blank=True, default=list)),
                ("is_shareable", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Post",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(blank=True, null=True)),
                (
                    "tag_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), db_default=[], editable=False, size=None
                    ),
                ),
                (
                    "rejected",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, db_default=[], size=None
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="posts",
                        to="catalog.resource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Spelling",
            fields=[
                (
                    "post",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="catalog.post",
                    ),
                ),
                ("names", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "sha256",
                    models.CharField(blank=True, max_length=64, verbose_name="SHA-256 of the file"),
                ),
                ("read_options", models.TextField(blank=True, db_default="")),
                ("is_synthetic", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("imported_at", models.DateTimeField(auto_now=True)),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sources",
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="resource",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="catalog.source",
            ),
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField(db_collation="C")),
                ("search", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("aliased_at", models.DateTimeField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("allowed", "Allowed"),
                            ("unsuggested", "Allowed, but never suggested"),
                            ("blocked", "Blocked"),
                        ],
                        db_default="allowed",
                        max_length=20,
                    ),
                ),
                ("uses", models.IntegerField(db_default=0)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "alias_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="aliases",
                        to="catalog.tag",
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tags",
                        to="catalog.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post", "tag", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("position", models.SmallIntegerField()),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("typed", "Typed"),
                            ("suggested", "Suggested"),
                            ("copied", "Copied"),
                            ("imported", "Imported"),
                            ("proposed", "Proposed"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "post",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="catalog.post",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="catalog.tag",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tagger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(blank=True, max_length=500)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="taggers",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="taggers",
                        to="catalog.collection",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="catalog.source",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="resource",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="resources",
                to="catalog.tagger",
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="tagger",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="posts",
                to="catalog.tagger",
            ),
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("public", "Public key"),
                            ("secret", "Secret key"),
                            ("personal", "Personal token"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="A note of what it is for.", max_length=100
                    ),
                ),
                (
                    "source_name",
                    models.CharField(blank=True, max_length=255, verbose_name="source"),
                ),
                (
                    "origins",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=300),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "visible_text",
                    models.CharField(editable=False, max_length=50, verbose_name="key"),
                ),
                ("digest", models.CharField(editable=False, max_length=128, unique=True)),
                ("sealed_signing_key", models.BinaryField(default=b"")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="keys",
                        to="catalog.collection",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("account__isnull", False),
                                ("collection", None),
                                ("kind", "personal"),
                            ),
                            models.Q(
                                ("account", None),
                                ("collection__isnull", False),
                                ("kind__in", ["public", "secret"]),
                            ),
                            _connector="OR",
                        ),
                        name="key_has_account_or_collection",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                models.F("collection"), models.F("name"), name="source_unique_name"
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(models.F("collection"), models.F("search"), name="tag_search"),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                models.F("collection"),
                models.OrderBy(models.F("uses"), descending=True),
                models.F("key"),
                name="tag_popular",
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                models.F("collection"),
                models.F("key"),
                condition=models.Q(("alias_of", None), _negated=True),
                name="tag_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                models.F("collection"),
                models.OrderBy(models.F("uses"), descending=True),
                models.F("key"),
                condition=models.Q(("state", "unsuggested")),
                name="tag_unsuggested",
            ),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(
                models.F("collection"), models.F("key"), name="tag_unique_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.CheckConstraint(
                condition=models.Q(("alias_of", models.F("id")), _negated=True),
                name="tag_not_own_alias",
            ),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.CheckConstraint(
                condition=models.Q(("uses__gte", 0)), name="tag_uses_not_negative"
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(models.F("tag"), models.F("post"), name="assignment_by_tag"),
        ),
        migrations.AddConstraint(
            model_name="tagger",
            constraint=models.UniqueConstraint(
                models.F("account"), models.F("collection"), name="tagger_unique_account"
            ),
        ),
        migrations.AddConstraint(
            model_name="tagger",
            constraint=models.UniqueConstraint(
                models.F("source"), models.F("external_id"), name="tagger_unique_in_source"
            ),
        ),
        migrations.AddConstraint(
            model_name="tagger",
            constraint=models.CheckConstraint(
                condition=models.Q(("account", None), ("source", None), _connector="XOR"),
                name="tagger_has_account_or_source",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                models.F("collection"),
                models.F("id"),
                condition=models.Q(("is_public", True)),
                name="resource_public",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                models.F("owner"),
                models.F("id"),
                condition=models.Q(("owner__isnull", False)),
                name="resource_owned",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                models.F("changed_at"),
                condition=models.Q(("is_draft", True)),
                name="resource_draft",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["title_words"], name="resource_title_words"
            ),
        ),
        migrations.AddConstraint(
            model_name="resource",
            constraint=models.UniqueConstraint(
                models.F("source"), models.F("external_id"), name="resource_unique_in_source"
            ),
        ),
        migrations.AddConstraint(
            model_name="resource",
            constraint=models.UniqueConstraint(
                models.F("owner"),
                models.F("external_id"),
                condition=models.Q(("source", None)),
                name="resource_unique_upload",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                models.F("tagger"),
                models.OrderBy(models.F("time"), descending=True, nulls_last=True),
                models.OrderBy(models.F("id"), descending=True),
                name="post_latest",
            ),
        ),
        migrations.AddConstraint(
            model_name="post",
            constraint=models.UniqueConstraint(
                models.F("resource"), models.F("tagger"), name="post_unique"
            ),
        ),
    ]
