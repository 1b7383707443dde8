"""The list of likely duplicates."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest, Least

from tagsite.catalog import vocabulary
from tagsite.catalog.models import Tag
from tagsite.moderation.models import Dismissal, Duplicate, JobRun
from tagsite.suggestions import training_data

MAX_PAIRS = 1000


def get_queue() -> QuerySet[Duplicate]:
    dismissed = Dismissal.objects.filter(
        tag=Least(OuterRef("tag"), OuterRef("other")),
        other=Greatest(OuterRef("tag"), OuterRef("other")),
    )
    is_blocked = Q(tag__state=Tag.State.BLOCKED) | Q(other__state=Tag.State.BLOCKED)
    in_use = Duplicate.objects.filter(tag__uses__gt=0, other__uses__gt=0)
    return in_use.exclude(is_blocked).exclude(Exists(dismissed))


def refresh_queue(run: JobRun) -> None:
    """Keep each tag's best match. A dismissal follows its tags through merges and renames."""
    # SciPy is slow to import, and only workers get here.
    from tagsite.moderation import likeness

    candidates = likeness.find(training_data.load_public_posts(run.collection_id, with_files=False))
    ids = dict(Tag.objects.filter(collection=run.collection_id).values_list("key", "pk"))
    dismissals = Dismissal.objects.filter(tag__collection=run.collection_id).values_list(
        F("tag__canonical_id"), F("other__canonical_id")
    )
    dismissed = set(map(frozenset, dismissals))
    best: dict[int, Duplicate] = {}
    for key, commoner_key, match_type, context_similarity, score in candidates:
        tag, other = ids.get(key), ids.get(commoner_key)
        if tag and other and tag not in best and frozenset([tag, other]) not in dismissed:
            best[tag] = Duplicate(
                tag_id=tag,
                other_id=other,
                match_type=match_type,
                context_similarity=context_similarity,
                score=score,
            )
            if len(best) == MAX_PAIRS:
                break
    with transaction.atomic():
        locked_ids = vocabulary.lock_tags({*best, *(row.other_id for row in best.values())})
        Duplicate.objects.filter(tag__collection=run.collection_id).delete()
        Duplicate.objects.bulk_create(
            row for row in best.values() if {row.tag_id, row.other_id} <= locked_ids
        )
