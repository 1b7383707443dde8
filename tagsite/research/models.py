"""The accept/reject log, experiments, rollups, exports and replays.

The log is append-only, apart from erasure. It stores each tag's key and name as they were when it
was written, so a later merge rewrites nothing.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagsite.catalog.models import Collection, Resource, Tagger
from tagsite.research.measures import DEFAULT_METRIC, PREFERENCE, measure_choices
from tagsite.suggestions.models import Recommender, method_choices

# In an outcome, the origin of a tag that the resource had before the tagging began.
EARLIER = "earlier"
# The methods that are logged for an arm without suggestions, and for a mix of two arms.
NO_SUGGESTIONS = "none"
INTERLEAVED = "interleaved"
MAX_YEARS = 10


def new_seed() -> str:
    return secrets.token_hex(8)


def arm_methods() -> list[tuple[str, str]]:
    return [*method_choices(), (NO_SUGGESTIONS, str(_("no suggestions")))]


def _validate_options(method: str, options: object) -> object:
    recommender = Recommender(method=method, options=options)
    recommender.clean()
    return recommender.options


class Experiment(models.Model):
    """A randomised comparison of arms. Launching freezes it."""

    class Design(models.TextChoices):
        BETWEEN_SUBJECTS = "between_subjects", _("Between subjects: each tagger is in one arm")
        INTERLEAVING = "interleaving", _("Interleaving: each list mixes two arms")

    slug = models.SlugField(_("short name"), unique=True, help_text=_("Names it in exports."))
    collection = models.ForeignKey(Collection, models.DO_NOTHING, "experiments")
    hypothesis = models.TextField(
        _("hypothesis"), blank=True, help_text=_("What you expect, written before you know.")
    )
    design = models.CharField(
        _("design"),
        max_length=20,
        choices=Design,
        default=Design.BETWEEN_SUBJECTS,
        help_text=_(
            "Interleaving measures only which arm's tags are preferred, and needs fewer taggers."
        ),
    )
    primary_measure = models.CharField(
        _("primary measure"),
        max_length=30,
        choices=measure_choices,
        default=DEFAULT_METRIC,
        help_text=_("The one measure that decides the result. The others are exploratory."),
    )
    starts_at = models.DateTimeField(_("starts"), default=timezone.now)
    ends_at = models.DateTimeField(_("ends"))
    seed = models.CharField(max_length=16, default=new_seed, editable=False)
    launched_at = models.DateTimeField(_("launched"), null=True, editable=False)
    stopped_at = models.DateTimeField(_("stopped early"), null=True, editable=False)

    def __str__(self) -> str:
        return self.slug

    def clean(self) -> None:
        if self.is_interleaving:
            self.primary_measure = PREFERENCE
        elif self.primary_measure == PREFERENCE:
            raise ValidationError(
                {"primary_measure": _("Only interleaving measures a preference.")}
            )
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValidationError({"ends_at": _("It must end after it starts.")})
        if self.ends_at and self.ends_at > timezone.now() + timedelta(days=366 * MAX_YEARS):
            raise ValidationError({"ends_at": _("It must end within %d years.") % MAX_YEARS})

    @property
    def is_interleaving(self) -> bool:
        return self.design == self.Design.INTERLEAVING

    @property
    def has_ended(self) -> bool:
        return bool(self.launched_at) and (self.stopped_at or self.ends_at) <= timezone.now()


class Arm(models.Model):
    """A method under test. An experiment's first arm is the control."""

    experiment = models.ForeignKey(Experiment, models.DB_CASCADE, "arms", db_index=False)
    name = models.SlugField(_("name"), max_length=30, db_index=False)
    method = models.CharField(_("method"), max_length=30, choices=arm_methods)
    options = models.JSONField(_("options"), default=dict, blank=True)
    weight = models.PositiveSmallIntegerField(
        _("weight"), default=1, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    # Created at launch, unless the arm has no suggestions.
    recommender = models.OneToOneField(Recommender, models.DO_NOTHING, null=True, editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["experiment", "name"], name="arm_unique_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        return self.name if self.name == self.method else f"{self.name} ({self.method})"

    def clean(self) -> None:
        self.options = _validate_options(self.method, self.options)
        if self.method == NO_SUGGESTIONS and self.options:
            raise ValidationError({"options": _("An arm without suggestions takes no options.")})


class Simulation(models.Model):
    """Marks a collection that the simulator created. Its taggings have `is_simulated` set."""

    collection = models.OneToOneField(Collection, models.DB_CASCADE, primary_key=True)

    def __str__(self) -> str:
        return str(self.collection)


class Tagging(models.Model):
    """One user's session on one resource. Without an outcome, it is open or abandoned."""

    class Client(models.TextChoices):
        PAGE = "page", _("Page")
        EMBEDDED = "embedded", _("Embedded")
        EXTENSION = "extension", _("Extension")

    class RollupState(models.TextChoices):
        PENDING = "pending"
        COUNTED = "counted"
        EXCLUDED = "left out"

    id = models.UUIDField(primary_key=True)
    collection = models.ForeignKey(Collection, models.DO_NOTHING, "taggings")
    tagger = models.ForeignKey(Tagger, models.DB_CASCADE, "taggings", db_index=False)
    # The id outlives a deleted resource, which tells readers to exclude the tagging.
    resource = models.ForeignKey(
        Resource, models.DO_NOTHING, "+", null=True, blank=True, db_constraint=False
    )
    experiment = models.ForeignKey(Experiment, models.DO_NOTHING, "taggings", null=True, blank=True)
    # Null in an interleaving experiment, where both arms serve every tagging.
    arm = models.ForeignKey(Arm, models.DO_NOTHING, "taggings", null=True, blank=True)
    client = models.CharField(max_length=10, choices=Client)
    is_staff = models.BooleanField()
    is_simulated = models.BooleanField()
    started_at = models.DateTimeField(db_default=Now())
    # The number of logged requests. A rollup refresh uses it to detect concurrent writes.
    write_count = models.IntegerField(db_default=1)
    rollup_state = models.CharField(
        max_length=10, choices=RollupState, db_default=RollupState.PENDING
    )
    # The tagger had already saved the resource.
    is_edit = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index("started_at", "id", name="tagging_in_order"),
            models.Index("tagger", "started_at", name="tagging_by_tagger"),
            models.Index("started_at", condition=Q(rollup_state="pending"), name="tagging_pending"),
        ]

    def __str__(self) -> str:
        return str(self.id)


class Impression(models.Model):
    """One served list. Its entries are parallel arrays, so that logging it takes one insert."""

    id = models.UUIDField(primary_key=True)
    tagging = models.ForeignKey(Tagging, models.DB_CASCADE, "impressions")
    served_at = models.DateTimeField(db_default=Now())
    input_keys = ArrayField(models.TextField())
    rejected_keys = ArrayField(models.TextField())
    method = models.CharField(max_length=30, blank=True)
    snapshot_id = models.BigIntegerField(null=True, blank=True)
    is_fallback = models.BooleanField()
    latency_ms = models.FloatField()
    tag_ids = ArrayField(models.BigIntegerField(null=True))
    tag_keys = ArrayField(models.TextField())
    tag_names = ArrayField(models.TextField())
    scores = ArrayField(models.FloatField())
    chosen_count = models.SmallIntegerField()
    # The entries that would reveal the resource's text, and those that would reveal private data.
    title_keys = ArrayField(models.TextField(), db_default=[])
    private_keys = ArrayField(models.TextField(), db_default=[])
    # The entries that would reveal the content of the resource's file.
    file_keys = ArrayField(models.TextField(), db_default=[])
    # Empty unless it is interleaved: the index of each entry's arm, and each arm's snapshot.
    teams = ArrayField(models.SmallIntegerField(), db_default=[])
    team_snapshot_ids = ArrayField(models.BigIntegerField(null=True), db_default=[])

    def __str__(self) -> str:
        return str(self.id)


class Event(models.Model):
    class Kind(models.TextChoices):
        SEEN = "seen", _("Seen")
        ACCEPT = "accept", _("Accept")
        REJECT = "reject", _("Reject")
        UNDO = "undo", _("Undo")
        TYPED = "typed", _("Typed")
        REMOVED = "removed", _("Removed")

    id = models.UUIDField(primary_key=True)
    tagging = models.ForeignKey(Tagging, models.DB_CASCADE, "events")
    sequence = models.IntegerField()
    impression = models.ForeignKey(Impression, models.DB_CASCADE, "events", null=True, blank=True)
    kind = models.CharField(max_length=10, choices=Kind)
    key = models.TextField(blank=True)
    # For a seen event: how many of the impression's first entries were on screen.
    seen_count = models.SmallIntegerField(null=True, blank=True)
    client_time = models.DateTimeField(null=True, blank=True)
    server_time = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class Outcome(models.Model):
    """The tags that were saved, each with its origin."""

    tagging = models.OneToOneField(Tagging, models.DB_CASCADE, primary_key=True)
    saved_at = models.DateTimeField(db_default=Now())
    keys = ArrayField(models.TextField())
    names = ArrayField(models.TextField())
    origins = ArrayField(models.TextField())
    # The `keys` that no other public resource carried at the time.
    new_keys = ArrayField(models.TextField(), db_default=[])
    # False if only a browser reported the form's submission, and no server confirmed the save.
    is_confirmed = models.BooleanField()

    def __str__(self) -> str:
        return f"Outcome of {self.tagging_id}"


class DailyRollup(models.Model):
    """The log's counts for one tagger and day, grouped by all the other fields."""

    tagger = models.ForeignKey(Tagger, models.DB_CASCADE, "+", db_index=False)
    day = models.DateField()
    collection = models.ForeignKey(Collection, models.DO_NOTHING, "+", db_index=False)
    experiment = models.ForeignKey(Experiment, models.DO_NOTHING, "+", null=True)
    arm = models.ForeignKey(Arm, models.DO_NOTHING, "+", null=True)
    is_staff = models.BooleanField()
    is_simulated = models.BooleanField()
    # If false, only the taggings themselves are counted.
    is_readable = models.BooleanField()
    method = models.CharField(max_length=30)
    snapshot_id = models.BigIntegerField(null=True)
    # In the order of `measures.COUNTS`.
    counts = ArrayField(models.IntegerField())

    class Meta:
        verbose_name = verbose_name_plural = _("dashboard")
        indexes = [models.Index("tagger", "day", name="rollup_by_tagger")]

    def __str__(self) -> str:
        return f"Tagger {self.tagger_id} on {self.day}"


class RollupRefresh(models.Model):
    """A single row: the start time of the last refresh that counted every pending tagging."""

    refreshed_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.refreshed_at)


class Export(models.Model):
    """The audit record of an export, saved before its first byte is sent."""

    class Channel(models.TextChoices):
        ADMIN = "admin", _("Admin")
        API = "api", _("API")
        COMMAND = "command", _("Command line")

    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.DB_SET_NULL, "+", null=True)
    # The name at the time: the account's or, on the command line, the system user's.
    exported_by = models.CharField(_("exported by"), max_length=150)
    channel = models.CharField(_("channel"), max_length=10, choices=Channel)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    table = models.CharField(_("table"), max_length=20)
    format = models.CharField(_("format"), max_length=10)
    filters = models.JSONField(_("filters"))
    # Null until the last byte is sent.
    manifest = models.JSONField(null=True)

    def __str__(self) -> str:
        return _("Export %d") % self.pk


class Replay(models.Model):
    """An offline evaluation of another method on logged requests."""

    collection = models.ForeignKey(Collection, models.DB_CASCADE, "+")
    experiment = models.ForeignKey(Experiment, models.DB_CASCADE, "+", null=True, blank=True)
    since = models.DateField(_("from"), null=True, blank=True)
    until = models.DateField(_("to"), null=True, blank=True)
    with_staff = models.BooleanField(_("include staff"), default=False)
    method = models.CharField(_("method"), max_length=30, choices=method_choices)
    options = models.JSONField(_("options"), default=dict, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    report = models.TextField(editable=False)

    def __str__(self) -> str:
        return _("Replay against %s") % self.method

    def clean(self) -> None:
        self.options = _validate_options(self.method, self.options)
