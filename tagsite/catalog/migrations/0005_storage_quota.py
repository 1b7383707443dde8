import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0004_pending_deletion"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="StorageQuota",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "megabytes",
                    models.PositiveIntegerField(
                        default=51200,
                        help_text="1,024 megabytes are one gigabyte. Zero stops uploads.",
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        help_text="Leave it empty to set the default for all other accounts.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="storage_quotas",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("account",), name="quota_unique_account", nulls_distinct=False
                    )
                ],
            },
        ),
    ]
