from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("moderation", "0003_database_cascades")]

    operations = [
        migrations.RenameModel("Step", "ChangeAction"),
        migrations.RenameModel("Reception", "RejectionStats"),
        migrations.RenameModel("Run", "JobRun"),
        migrations.RenameField("duplicate", "clue", "match_type"),
        migrations.RenameField("duplicate", "company", "context_similarity"),
        migrations.AlterField(
            "duplicate",
            "match_type",
            models.CharField(
                choices=[
                    ("punctuation", "Hyphens, spaces or accents"),
                    ("plural", "Singular and plural"),
                    ("typo", "One letter apart"),
                    ("context", "Used with the same tags"),
                ],
                max_length=20,
                verbose_name="match",
            ),
        ),
        migrations.RunSQL(
            """
            UPDATE moderation_duplicate SET match_type = 'context' WHERE match_type = 'company';
            UPDATE moderation_jobrun SET job = 'rejections' WHERE job = 'receptions';
            """,
            """
            UPDATE moderation_duplicate SET match_type = 'company' WHERE match_type = 'context';
            UPDATE moderation_jobrun SET job = 'receptions' WHERE job = 'rejections';
            """,
        ),
    ]
