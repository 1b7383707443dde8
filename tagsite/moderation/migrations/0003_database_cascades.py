import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0006_database_cascades"),
        ("moderation", "0002_fix_renamed_tags"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        # These columns had no constraint, so a race could leave an orphaned row.
        migrations.RunSQL(
            """
            DELETE FROM moderation_newtag WHERE tag_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = tag_id);
            DELETE FROM moderation_duplicate WHERE tag_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = tag_id);
            DELETE FROM moderation_duplicate WHERE other_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = other_id);
            DELETE FROM moderation_reception WHERE tag_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = tag_id);
            DELETE FROM moderation_reception WHERE given_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = given_id);
            DELETE FROM moderation_proposal WHERE tag_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_tag WHERE id = tag_id);
            DELETE FROM moderation_proposal WHERE resource_id IS NOT NULL AND NOT EXISTS (SELECT FROM catalog_resource WHERE id = resource_id);
            """,
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="changeset",
            name="author",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DB_SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="changeset",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="change_sets",
                to="catalog.collection",
            ),
        ),
        migrations.AlterField(
            model_name="changeset",
            name="undoes",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="undone_by",
                to="moderation.changeset",
            ),
        ),
        migrations.AlterField(
            model_name="dismissal",
            name="other",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="dismissals_as_other",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="dismissal",
            name="tag",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="dismissals",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="duplicate",
            name="other",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DB_CASCADE, related_name="+", to="catalog.tag"
            ),
        ),
        migrations.AlterField(
            model_name="duplicate",
            name="tag",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.DB_CASCADE,
                primary_key=True,
                related_name="+",
                serialize=False,
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="edit",
            name="change_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DB_CASCADE,
                related_name="edits",
                to="moderation.changeset",
            ),
        ),
        migrations.AlterField(
            model_name="edit",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="edits",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="newtag",
            name="tag",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.DB_CASCADE,
                primary_key=True,
                related_name="+",
                serialize=False,
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="resource",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DB_CASCADE,
                related_name="+",
                to="catalog.resource",
            ),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DB_CASCADE, related_name="+", to="catalog.tag"
            ),
        ),
        migrations.AlterField(
            model_name="reception",
            name="given",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DB_CASCADE,
                related_name="+",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="reception",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DB_CASCADE, related_name="+", to="catalog.tag"
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="tag",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.DO_NOTHING,
                primary_key=True,
                serialize=False,
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="collection",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DB_CASCADE,
                related_name="+",
                to="catalog.collection",
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="change_set",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DB_CASCADE,
                related_name="steps",
                to="moderation.changeset",
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="other",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="steps_as_other",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="resource",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DB_SET_NULL,
                related_name="+",
                to="catalog.resource",
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="steps",
                to="catalog.tag",
            ),
        ),
    ]
