from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="tag",
            name="fixed_name",
            field=models.TextField(db_default="", editable=False),
        ),
        migrations.AddField(
            model_name="key",
            name="submission_digest",
            field=models.CharField(
                blank=True, editable=False, max_length=128, null=True, unique=True
            ),
        ),
    ]
