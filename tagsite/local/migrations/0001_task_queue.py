"""The default broker's tables and functions. As plain SQL they need no server extension."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def install(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    from pgmq.install import get_embedded_install_sql

    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('pgmq') IS NULL")
        if cursor.fetchone()[0]:
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    operations = [migrations.RunPython(install, migrations.RunPython.noop)]
