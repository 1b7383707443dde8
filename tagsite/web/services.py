"""Deleting an account."""

from django.db import transaction

from tagsite.accounts.models import User
from tagsite.catalog import services
from tagsite.catalog.models import Post, Resource
from tagsite.research.event_log import writer


def delete_account(account: User) -> None:
    writer.set_consent(account, has_research_consent=False)
    services.delete_resources(Resource.objects.filter(owner__account=account))
    with transaction.atomic():
        Post.objects.filter(tagger__account=account).delete()
        account.taggers.all().delete()
        account.delete()
