from django.db import models


class RequestCounter(models.Model):
    """A client's requests in its latest minute. The table is unlogged, so a write is cheap."""

    # An HMAC, because a client may be an IP address, and backups copy this table.
    client_digest = models.CharField(primary_key=True, max_length=64)
    minute = models.BigIntegerField()  # since the epoch
    request_count = models.IntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.client_digest
