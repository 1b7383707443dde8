from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from recommender import OptionError
from recommender.encoders import IMAGE_ENCODER
from recommender.methods import checked_options
from recommender.registry import list_method_names
from tagsite.catalog.models import Collection, Tag

DEFAULT_METHOD = "blend"


def method_choices() -> list[tuple[str, str]]:
    """A function, so that adding a method needs no migration."""
    return [(name, name) for name in list_method_names()]


class Recommender(models.Model):
    """A method for a collection, and how often to refit it."""

    collection = models.ForeignKey(Collection, models.DO_NOTHING, "recommenders")
    method = models.CharField(max_length=30, choices=method_choices, default=DEFAULT_METHOD)
    options = models.JSONField(
        default=dict, blank=True, help_text=_('As JSON, for example {"min_uses": 2}.')
    )
    is_live = models.BooleanField(
        default=False, help_text=_("It answers the collection's requests.")
    )
    rebuild_minutes = models.PositiveIntegerField(
        _("minutes between rebuilds"),
        default=0,
        help_text=_("0 rebuilds whenever the data has changed. A withdrawal never waits."),
    )
    # Keeps one that is not live rebuilt on schedule, as an experiment's arm must be.
    needed_until = models.DateTimeField(null=True, editable=False)
    # The last time that a check found or made the newest snapshot up to date.
    checked_at = models.DateTimeField(null=True, editable=False)
    # Set while a rebuild is requested outside the schedule, so that a lost message loses nothing.
    requested_at = models.DateTimeField(null=True, editable=False)
    # Set by a rollback. Until a rebuild is asked for, only a withdrawal or damage brings one.
    held_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "collection", condition=Q(is_live=True), name="recommender_one_live"
            )
        ]

    def __str__(self) -> str:
        return f"{self.method} for {self.collection}"

    def clean(self) -> None:
        self.options = {} if self.options is None else self.options
        if not isinstance(self.options, dict):
            raise ValidationError({"options": _("Options are a JSON object.")})
        if self.method not in list_method_names():
            return  # The field has its own error.
        try:
            checked_options(self.method, self.fit_options)
        except OptionError as error:
            raise ValidationError({"options": str(error)}) from None

    @property
    def fit_options(self) -> dict[str, Any]:
        # A young site has few tags with ten uses, so a live method keeps them all.
        defaults: dict[str, Any] = {"min_uses": 1}
        if self.method == "blend":
            # Without a prepared encoder, a rebuild would wait for the download.
            defaults["embed_tags"] = IMAGE_ENCODER.is_prepared()
        return {**defaults, **self.options}

    @property
    def is_stale(self) -> bool:
        """Whether two checks in a row were missed or failed, allowing for the build time."""
        newest = self.snapshots.ready().first()
        if newest is None or self.checked_at is None:
            return True
        max_age = 2 * (settings.REBUILD_CHECK_SECONDS + newest.build_seconds)
        return timezone.now() - self.checked_at > timedelta(seconds=max_age)

    @cached_property
    def warning(self) -> str:
        """The problem to show an administrator, or an empty string."""
        latest = self.snapshots.order_by("pk").last()
        if latest and latest.state == Snapshot.State.FAILED:
            return gettext("The last rebuild failed")
        if self.is_live and self.is_stale:
            if latest is None:
                return gettext("Not built yet")
            return gettext("Stale: check that the worker and beat are running")
        return gettext("Rolled back, and held there") if self.held_at else ""


class SnapshotQuerySet(models.QuerySet["Snapshot"]):
    def ready(self) -> SnapshotQuerySet:
        """Return the snapshots that can serve, newest first."""
        return self.filter(state=Snapshot.State.READY).order_by("-pk")


class Snapshot(models.Model):
    """One build of a recommender. The row outlives its file, because the log refers to it."""

    class State(models.TextChoices):
        READY = "ready", _("Ready")
        RETIRED = "retired", _("Retired")
        ROLLED_BACK = "rolled back", _("Rolled back")
        DAMAGED = "damaged", _("Damaged")
        FAILED = "failed", _("Failed")

    recommender = models.ForeignKey(Recommender, models.DO_NOTHING, "snapshots")
    state = models.CharField(max_length=20, choices=State)
    method = models.CharField(max_length=30)
    options = models.JSONField()
    # The collection's revision, and the time, just before its posts were read.
    revision = models.BigIntegerField()
    started_at = models.DateTimeField()
    build_seconds = models.FloatField()
    posts = models.IntegerField(default=0)
    has_synthetic_data = models.BooleanField(default=False)
    # Built while a tag was blocked or merged that no longer is.
    is_outdated = models.BooleanField(db_default=False)
    file = models.FileField(blank=True)
    size = models.BigIntegerField(default=0)
    error = models.TextField(blank=True)
    # Only some snapshots are scored. One with too few posts to hold any out has a time only.
    scored_at = models.DateTimeField(null=True, blank=True)
    score = models.FloatField(_("held-out F"), null=True, blank=True)
    scored_posts = models.IntegerField(null=True, blank=True)

    objects = SnapshotQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index("recommender", condition=Q(state="ready"), name="snapshot_ready"),
        ]

    def __str__(self) -> str:
        return f"Snapshot {self.pk} ({self.method})"

    def finish(self, state: str) -> None:
        """Save the row of a build that has just ended in `state`."""
        self.state, self.build_seconds = state, (timezone.now() - self.started_at).total_seconds()
        self.save()


class SuppressedPair(models.Model):
    """`tag` is not suggested once `given` is entered. Both are read through aliases."""

    given = models.ForeignKey(Tag, models.DO_NOTHING, "suppresses", db_index=False)
    tag = models.ForeignKey(Tag, models.DO_NOTHING, "suppressed_after")

    class Meta:
        constraints = [models.UniqueConstraint("given", "tag", name="suppressed_pair_unique")]

    def __str__(self) -> str:
        return f"Tag {self.tag_id} after tag {self.given_id}"


class MutedTag(models.Model):
    """A tag that is never suggested to `account`, in any collection. It need not exist."""

    account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DB_CASCADE, "muted_tags", db_index=False
    )
    key = models.TextField()
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("account", "key", name="muted_tag_unique")]
        default_permissions = ()
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name
