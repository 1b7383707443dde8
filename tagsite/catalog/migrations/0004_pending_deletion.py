from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0003_discarded_upload")]

    operations = [
        migrations.CreateModel(
            name="PendingDeletion",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField()),
            ],
            options={"default_permissions": ()},
        ),
    ]
