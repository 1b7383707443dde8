from django.db import migrations, models

FIELD_NAMES = {
    "impression": {
        "entered": "input_keys",
        "rejected": "rejected_keys",
        "slot_tag_ids": "tag_ids",
        "slot_keys": "tag_keys",
        "slot_names": "tag_names",
        "slot_scores": "scores",
        "chosen_slots": "chosen_count",
    },
    "event": {"list": "impression", "count": "seen_count"},
    "tagging": {"writes": "write_count", "in_summaries": "rollup_state"},
    "rolluprefresh": {"caught_up_at": "refreshed_at"},
}
STATES = [("pending", "Pending"), ("counted", "Counted"), ("left out", "Excluded")]


class Migration(migrations.Migration):
    dependencies = [("research", "0003_database_cascades")]

    operations = [
        migrations.RemoveIndex("tagging", "tagging_pending"),
        migrations.RenameModel("ServedList", "Impression"),
        migrations.RenameModel("Summary", "DailyRollup"),
        migrations.RenameModel("Refresh", "RollupRefresh"),
        migrations.RenameIndex("dailyrollup", "rollup_by_tagger", "summary_by_tagger"),
        *(
            migrations.RenameField(model, old_name, new_name)
            for model, names in FIELD_NAMES.items()
            for old_name, new_name in names.items()
        ),
        migrations.AlterField(
            "impression",
            "tagging",
            models.ForeignKey("research.tagging", models.DB_CASCADE, related_name="impressions"),
        ),
        migrations.AlterField(
            "tagging",
            "rollup_state",
            models.CharField(max_length=10, choices=STATES, db_default="pending"),
        ),
        migrations.AddIndex(
            "tagging",
            models.Index(
                models.F("started_at"),
                condition=models.Q(rollup_state="pending"),
                name="tagging_pending",
            ),
        ),
    ]
