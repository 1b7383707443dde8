from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

DESIGNS = [
    ("between_subjects", "Between subjects: each tagger is in one arm"),
    ("interleaving", "Interleaving: each list mixes two arms"),
]
COPY_EXPERIMENT_IDS = [
    *(
        f"UPDATE {table} SET experiment_id = arm.experiment_id"
        " FROM research_arm arm WHERE arm.id = arm_id"
        for table in ("research_tagging", "research_dailyrollup")
    ),
    # The new foreign keys' indexes cannot be created while their checks are deferred.
    "SET CONSTRAINTS ALL IMMEDIATE",
]


class Migration(migrations.Migration):
    dependencies = [("research", "0004_standard_names")]

    operations = [
        migrations.AddField(
            "experiment",
            "design",
            models.CharField(
                "design",
                max_length=20,
                choices=DESIGNS,
                default="between_subjects",
                help_text=(
                    "Interleaving measures only which arm's tags are preferred, "
                    "and needs fewer taggers."
                ),
            ),
        ),
        migrations.AddField(
            "impression", "teams", ArrayField(models.SmallIntegerField(), db_default=[])
        ),
        migrations.AddField(
            "impression",
            "team_snapshot_ids",
            ArrayField(models.BigIntegerField(null=True), db_default=[]),
        ),
        migrations.AddField(
            "tagging",
            "experiment",
            models.ForeignKey(
                "research.experiment", models.DO_NOTHING, "taggings", null=True, blank=True
            ),
        ),
        migrations.AddField(
            "dailyrollup",
            "experiment",
            models.ForeignKey("research.experiment", models.DO_NOTHING, "+", null=True),
        ),
        migrations.RunSQL(COPY_EXPERIMENT_IDS, migrations.RunSQL.noop),
    ]
