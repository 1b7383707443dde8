"""Which tags a moderator may see: those in public use, and those that a rule in force names."""

from django.db.models import Q, QuerySet

from tagsite.catalog.models import Collection, Tag
from tagsite.research.models import Simulation


def get_moderated_collections() -> QuerySet[Collection]:
    """Exclude simulations, whose copied tags would appear in every queue twice."""
    return Collection.objects.filter(simulation=None).order_by("pk")


def get_moderated_tags() -> QuerySet[Tag]:
    return Tag.objects.exclude(collection__in=Simulation.objects.values("collection"))


def get_visible_tags() -> QuerySet[Tag]:
    has_aliases = Q(pk__in=Tag.objects.filter(alias_of__isnull=False).values("alias_of"))
    is_ruled = ~Q(state=Tag.State.ALLOWED) | Q(alias_of__isnull=False) | has_aliases
    return get_moderated_tags().filter(Q(uses__gt=0) | is_ruled)
