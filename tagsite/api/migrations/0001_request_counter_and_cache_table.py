from typing import Any

from django.core.management import call_command
from django.db import migrations, models


def create_cache_table(apps: Any, schema_editor: Any) -> None:
    call_command("createcachetable", database=schema_editor.connection.alias)


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="RequestCounter",
            fields=[
                (
                    "client_digest",
                    models.CharField(max_length=64, primary_key=True, serialize=False),
                ),
                ("minute", models.BigIntegerField()),
                ("request_count", models.IntegerField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL("ALTER TABLE api_requestcounter SET UNLOGGED", migrations.RunSQL.noop),
        migrations.RunPython(create_cache_table, migrations.RunPython.noop),
    ]
