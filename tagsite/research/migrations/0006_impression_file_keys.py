from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("research", "0005_interleaving")]

    operations = [
        migrations.AddField(
            "impression", "file_keys", ArrayField(models.TextField(), db_default=[])
        ),
        # The planner's statistics would keep samples of tags that have been erased.
        migrations.RunSQL(
            "ALTER TABLE research_impression ALTER file_keys SET STATISTICS 0",
            migrations.RunSQL.noop,
        ),
    ]
