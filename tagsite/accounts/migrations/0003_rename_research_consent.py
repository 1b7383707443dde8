from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_reconcile_email_addresses"),
    ]

    operations = [
        migrations.RenameField(
            model_name="user",
            old_name="takes_part",
            new_name="has_research_consent",
        ),
    ]
