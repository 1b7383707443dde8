import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0006_database_cascades"),
        ("suggestions", "0002_snapshot_is_outdated"),
    ]

    operations = [
        migrations.AlterField(
            model_name="recommender",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="recommenders",
                to="catalog.collection",
            ),
        ),
        migrations.AlterField(
            model_name="snapshot",
            name="recommender",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="snapshots",
                to="suggestions.recommender",
            ),
        ),
        migrations.AlterField(
            model_name="suppressedpair",
            name="given",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="suppresses",
                to="catalog.tag",
            ),
        ),
        migrations.AlterField(
            model_name="suppressedpair",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="suppressed_after",
                to="catalog.tag",
            ),
        ),
    ]
