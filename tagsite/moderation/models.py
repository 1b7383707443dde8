"""Moderators' decisions with their history, and the review queues that background jobs compute.

A decision references its tags by named relations, which stops their deletion as unused.
A queue row uses a hidden relation, and is deleted with its tag.
"""

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tagsite.catalog.models import Collection, Resource, Tag


class Action(models.TextChoices):
    MERGE = "merge", _("Merge into the other tag")
    RENAME = "rename", _("Rename")
    SPLIT = "split", _("Stop being an alias")
    BLOCK = "block", _("Block")
    UNSUGGEST = "unsuggest", _("Allow, but never suggest")
    ALLOW = "allow", _("Allow")
    KEEP = "keep", _("Allow, and mark as reviewed")
    SUPPRESS = "suppress", _("Never suggest after the other tag")
    UNSUPPRESS = "unsuppress", _("Suggest after the other tag again")
    DISMISS = "dismiss", _("Not a duplicate of the other tag")
    APPROVE = "approve", _("Approve")
    DECLINE = "decline", _("Decline")


class ChangeSet(models.Model):
    """Changes that were made, and are undone, together."""

    collection = models.ForeignKey(Collection, models.DO_NOTHING, "change_sets")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.DB_SET_NULL, "+", null=True)
    author_name = models.CharField(_("who"), max_length=150)
    reason = models.TextField(_("why"), blank=True)
    made_at = models.DateTimeField(_("when"), db_default=Now())
    size = models.IntegerField()
    undoes = models.OneToOneField("self", models.DO_NOTHING, null=True, related_name="undone_by")
    # Whether it reverts its actions. Undoing a reversal applies them again.
    is_reversal = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("change")
        verbose_name_plural = _("history")
        default_permissions = ()

    def __str__(self) -> str:
        return _("Change %d") % self.pk

    def get_absolute_url(self) -> str:
        return reverse("admin:moderation_changeset_change", args=[self.pk])


class ChangeAction(models.Model):
    """One requested change of a change set, with the names that its tags had at the time."""

    change_set = models.ForeignKey(ChangeSet, models.DB_CASCADE, "steps", db_index=False)
    position = models.IntegerField()
    action = models.CharField(max_length=10, choices=Action)
    tag = models.ForeignKey(Tag, models.DO_NOTHING, "steps")
    tag_name = models.TextField()
    other = models.ForeignKey(Tag, models.DO_NOTHING, "steps_as_other", null=True)
    other_name = models.TextField(blank=True)
    # A name that the moderator typed, and could not have seen on the site, is never masked.
    tag_is_own_word = models.BooleanField()
    other_is_own_word = models.BooleanField()
    resource = models.ForeignKey(Resource, models.DB_SET_NULL, "+", null=True)

    class Meta:
        constraints = [models.UniqueConstraint("change_set", "position", name="step_in_order")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.action} tag {self.tag_id}"


class Edit(models.Model):
    """The value of one `tag_state.StateKey` before and after a change set."""

    change_set = models.ForeignKey(ChangeSet, models.DB_CASCADE, "edits")
    field = models.CharField(max_length=10)
    tag = models.ForeignKey(Tag, models.DO_NOTHING, "edits")
    other_id = models.BigIntegerField(null=True)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.field} of tag {self.tag_id}"


class Review(models.Model):
    """A moderator has looked at the tag and kept it."""

    tag = models.OneToOneField(Tag, models.DO_NOTHING, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Review of tag {self.tag_id}"


class Dismissal(models.Model):
    """Two tags that are not duplicates, the older first."""

    tag = models.ForeignKey(Tag, models.DO_NOTHING, "dismissals", db_index=False)
    other = models.ForeignKey(Tag, models.DO_NOTHING, "dismissals_as_other")

    class Meta:
        constraints = [
            models.UniqueConstraint("tag", "other", name="dismissal_unique"),
            models.CheckConstraint(condition=Q(tag__lt=F("other")), name="dismissal_in_order"),
        ]
        default_permissions = ()

    def __str__(self) -> str:
        return f"Tags {self.tag_id} and {self.other_id} differ"


class NewTag(models.Model):
    """A tag that awaits review, with the number of people who have used it in public."""

    tag = models.OneToOneField(Tag, models.DB_CASCADE, primary_key=True, related_name="+")
    taggers = models.IntegerField(_("taggers"))

    class Meta:
        verbose_name = _("new tag")
        verbose_name_plural = _("new tags")
        indexes = [models.Index(F("taggers").desc(), F("tag").desc(), name="new_tag_by_taggers")]
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.tag)


class Duplicate(models.Model):
    """A tag that probably means the same as a commoner one."""

    class MatchType(models.TextChoices):
        PUNCTUATION = "punctuation", _("Hyphens, spaces or accents")
        PLURAL = "plural", _("Singular and plural")
        TYPO = "typo", _("One letter apart")
        CONTEXT = "context", _("Used with the same tags")

    tag = models.OneToOneField(Tag, models.DB_CASCADE, primary_key=True, related_name="+")
    other = models.ForeignKey(Tag, models.DB_CASCADE, related_name="+")
    match_type = models.CharField(_("match"), max_length=20, choices=MatchType)
    context_similarity = models.FloatField()
    score = models.FloatField()

    class Meta:
        verbose_name = _("likely duplicate")
        verbose_name_plural = _("likely duplicates")
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.tag} and {self.other}"


class RejectionStats(models.Model):
    """The accepts and rejects of a suggested tag: overall, or when `given` was an input tag."""

    tag = models.ForeignKey(Tag, models.DB_CASCADE, related_name="+")
    given = models.ForeignKey(Tag, models.DB_CASCADE, null=True, related_name="+")
    accepts = models.IntegerField()
    rejects = models.IntegerField()
    people = models.IntegerField()
    rejecters = models.IntegerField()
    # The mean, over people, of the share of their decisions that were rejections.
    share = models.FloatField()
    score = models.FloatField()

    class Meta:
        verbose_name = _("rejected suggestion")
        verbose_name_plural = _("most rejected")
        indexes = [
            models.Index(F("score").desc(), F("share").desc(), "id", name="reception_worst_first")
        ]
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.tag)


class Proposal(models.Model):
    """A tag that the recommender would give to a sparsely tagged resource."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")

    resource = models.ForeignKey(Resource, models.DB_CASCADE, db_index=False, related_name="+")
    tag = models.ForeignKey(Tag, models.DB_CASCADE, related_name="+")
    reason = models.TextField(_("why"), blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    made_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name = _("proposed tag")
        verbose_name_plural = _("proposed tags")
        constraints = [models.UniqueConstraint("resource", "tag", name="proposal_unique")]
        indexes = [models.Index("id", condition=Q(status="pending"), name="proposal_pending")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.tag} for {self.resource}"


class JobRun(models.Model):
    """The latest run of one background job on one collection."""

    collection = models.ForeignKey(Collection, models.DB_CASCADE, "+", db_index=False)
    job = models.CharField(max_length=20)
    revision = models.BigIntegerField(null=True)
    finished_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    # The last id that a job which works in batches has processed.
    position = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "job", name="run_unique")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.job} for collection {self.collection_id}"
