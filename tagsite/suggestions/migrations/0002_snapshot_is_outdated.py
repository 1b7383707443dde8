from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("suggestions", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="snapshot",
            name="is_outdated",
            field=models.BooleanField(db_default=False),
        ),
    ]
