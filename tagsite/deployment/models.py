from django.db import models


class KeyMark(models.Model):
    """The HMAC digest of a secret setting that this database is used with."""

    setting = models.CharField(primary_key=True, max_length=30)
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.setting
