"""The folksonomy.

Deletion rules are the database's. `DO_NOTHING` leaves a plain foreign key constraint, which
rejects the deletion of a referenced row. Django does not allow mixing them with `PROTECT`.
"""

import mimetypes
import re
from collections.abc import Iterable
from typing import Any, Self

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.core.checks import CheckMessage
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce, Now
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from recommender.normalization import MAX_ID_LENGTH, MAX_TITLE_LENGTH
from tagsite.catalog.apps import DEFAULT_COLLECTION

_EXTENSION = re.compile(r"(\.tar)?\.([a-z0-9]+)\Z", re.IGNORECASE | re.ASCII)
# A longer suffix that `mimetypes` does not know is treated as part of the name.
MAX_UNKNOWN_EXTENSION_LENGTH = 5
MAX_STEM_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 10_000
# The indexed expression that a text search matches.
SEARCH_WORDS = models.Func(
    "title_words", "description_words", function="tsvector_concat", output_field=SearchVectorField()
)


class ModelWithGeneratedField(models.Model):
    class Meta:
        abstract = True

    @classmethod
    def check(cls, **kwargs: Any) -> list[CheckMessage]:
        """Skip GeneratedField's server version query, so that `check` needs no database."""
        return super().check(**kwargs | {"databases": []})


class Collection(models.Model):
    """One independent folksonomy. Its row is the lock for changes to its public data."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=200)
    is_open = models.BooleanField(
        default=False, help_text=_("Anyone may browse it and ask it for suggestions.")
    )
    # Incremented by every change to the training data. A snapshot records its revision.
    revision = models.BigIntegerField(default=0, editable=False)
    # The revision at which a public post was last deleted or made private.
    unpublish_revision = models.BigIntegerField(
        default=0, editable=False, db_column="withdrawal_revision"
    )

    def __str__(self) -> str:
        return self.name

    @property
    def is_default(self) -> bool:
        return self.slug == DEFAULT_COLLECTION


class Source(models.Model):
    """A named import. Its ids mean nothing outside it."""

    collection = models.ForeignKey(Collection, models.DO_NOTHING, "sources", db_index=False)
    name = models.CharField(max_length=255)
    sha256 = models.CharField("SHA-256 of the file", max_length=64, blank=True)
    read_options = models.TextField(db_default="", blank=True)
    is_synthetic = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_default=Now())
    imported_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "name", name="source_unique_name")]

    def __str__(self) -> str:
        return self.name


class Tagger(models.Model):
    """An account here, or a source's opaque id. An empty id stands for posts without a user."""

    collection = models.ForeignKey(Collection, models.DO_NOTHING, related_name="taggers")
    account = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="taggers",
        db_index=False,
    )
    source = models.ForeignKey(Source, models.DO_NOTHING, null=True, db_index=False)
    external_id = models.CharField(max_length=MAX_ID_LENGTH, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "collection", name="tagger_unique_account"),
            models.UniqueConstraint("source", "external_id", name="tagger_unique_in_source"),
            models.CheckConstraint(
                condition=Q(account=None) ^ Q(source=None), name="tagger_has_account_or_source"
            ),
        ]

    def __str__(self) -> str:
        return f"Tagger {self.pk}"


class ResourceQuerySet(models.QuerySet["Resource"]):
    def filter_visible_to(self, account_id: int | None) -> Self:
        """Keep the public resources of open collections, and those that `account_id` owns."""
        public = Q(is_public=True, collection__is_open=True)
        return self.filter(public | Q(owner__account=account_id) if account_id else public)

    def select_details(self) -> Self:
        """Join the rows that rendering a resource needs, except its tags."""
        return self.select_related("collection", "source", "owner__account", "upload")


class Resource(ModelWithGeneratedField):
    """An uploaded file, or another site's item known by its id."""

    collection = models.ForeignKey(Collection, models.DO_NOTHING, "resources", db_index=False)
    source = models.ForeignKey(Source, models.DO_NOTHING, null=True, db_index=False)
    owner = models.ForeignKey(Tagger, models.DO_NOTHING, "resources", null=True, db_index=False)
    # The source's id for it or, for an upload, the client's idempotency key.
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    title_words = SearchVectorField(editable=False)
    description = models.TextField(max_length=MAX_DESCRIPTION_LENGTH, blank=True, db_default="")
    description_words = SearchVectorField(editable=False, db_default="")
    is_private = models.BooleanField(default=False)
    is_draft = models.BooleanField(default=False)
    # Made private by an admin, which its owner cannot undo.
    is_taken_down = models.BooleanField(db_default=False)
    is_public = models.GeneratedField(
        expression=Q(is_private=False, is_draft=False),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    changed_at = models.DateTimeField(db_default=Now())

    objects = ResourceQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("source", "external_id", name="resource_unique_in_source"),
            models.UniqueConstraint(
                "owner", "external_id", condition=Q(source=None), name="resource_unique_upload"
            ),
        ]
        indexes = [
            models.Index("collection", "id", condition=Q(is_public=True), name="resource_public"),
            models.Index("owner", "id", condition=Q(owner__isnull=False), name="resource_owned"),
            models.Index("changed_at", condition=Q(is_draft=True), name="resource_draft"),
            GinIndex(SEARCH_WORDS, name="resource_search_words"),
        ]

    def __str__(self) -> str:
        return self.title or str(_("Untitled"))

    def get_absolute_url(self) -> str:
        return reverse("resource", args=[self.pk])

    def is_owned_by(self, account_id: int | None) -> bool:
        return bool(account_id and self.owner and self.owner.account_id == account_id)

    def is_downloadable_by(self, account_id: int | None) -> bool:
        """Return whether `account_id`, which may see the resource, gets a file."""
        upload = getattr(self, "upload", None)
        return upload is not None and (
            self.is_owned_by(account_id) or bool(upload.clean_copy) or upload.is_original_public
        )


class Upload(models.Model):
    """A resource's file. Stored names are random, so they carry no user's text.

    After it is created, write it only under the resource's row lock.
    """

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Failed")

    resource = models.OneToOneField(Resource, models.DB_CASCADE, primary_key=True)
    file = models.FileField()
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    kind = models.CharField(max_length=10)
    media_type = models.CharField(max_length=200)
    # Of the upright image or video.
    width = models.IntegerField(null=True, blank=True)
    height = models.IntegerField(null=True, blank=True)
    duration = models.FloatField(null=True, blank=True)
    # The camera's wall clock, stored as if it were UTC. Most files name no time zone.
    taken_at = models.DateTimeField(null=True, blank=True)

    # Text from the file and its sidecar, which only the owner sees.
    title = models.TextField(blank=True, default="")
    caption = models.TextField(blank=True, default="")
    keywords = ArrayField(models.TextField(), default=list, blank=True)
    sidecar_name = models.CharField(max_length=255, blank=True, default="")

    # Whether it has a clean copy or, while it is pending, is expected to get one.
    is_cleanable = models.BooleanField()
    # The owner lets others download the original. It has no effect if `is_cleanable`.
    is_original_shared = models.BooleanField(default=False)

    # Written by `derivation`.
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempted_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True, default="")
    clean_copy = models.FileField(blank=True, default="")
    copy_media_type = models.CharField(max_length=200, blank=True, default="")
    copy_size = models.BigIntegerField(default=0)
    thumbnail = models.FileField(blank=True)
    large_thumbnail = models.FileField(blank=True, default="")
    preview = models.FileField(blank=True, default="")
    waveform = ArrayField(models.SmallIntegerField(), default=list, blank=True)

    class Meta:
        indexes = [models.Index("resource", condition=Q(state="pending"), name="upload_pending")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_original_public(self) -> bool:
        return self.is_original_shared and not self.is_cleanable

    def get_download_name(self, account_id: int | None) -> str:
        """Return `name` for the owner. Others get the title, since `name` may be private."""
        if self.resource.is_owned_by(account_id):
            return self.name
        extension = _get_extension(self.name)
        stem = self.resource.title
        if extension and stem.lower().endswith(extension.lower()):
            stem = stem[: -len(extension)]
        return f"{stem[:MAX_STEM_LENGTH] or self.pk}{extension}"


def _get_extension(file_name: str) -> str:
    if not (match := _EXTENSION.search(file_name)):
        return ""
    is_short = len(match[2]) <= MAX_UNKNOWN_EXTENSION_LENGTH
    return match[0] if is_short or mimetypes.guess_file_type(file_name)[0] else ""


class DiscardedUpload(models.Model):
    """A tombstone that stops an upload in progress, or its retry, from becoming a draft."""

    owner = models.ForeignKey(Tagger, models.DB_CASCADE, "+", db_index=False)
    upload_id = models.UUIDField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint("owner", "upload_id", name="discarded_upload_unique")
        ]

    def __str__(self) -> str:
        return str(self.upload_id)


class PendingDeletion(models.Model):
    """A stored file that is being written or is no longer needed. See `stored_files`."""

    name = models.TextField(primary_key=True)
    due_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class StorageQuota(models.Model):
    """Limits the total size of an account's uploads. The row without an account is the default."""

    account = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DB_CASCADE,
        related_name="storage_quotas",
        null=True,
        blank=True,
        db_index=False,
        help_text=_("Leave it empty to set the default for all other accounts."),
    )
    megabytes = models.PositiveIntegerField(
        default=50 * 1024, help_text=_("1,024 megabytes are one gigabyte. Zero stops uploads.")
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account"], nulls_distinct=False, name="quota_unique_account"
            )
        ]

    def __str__(self) -> str:
        return str(self.account or _("Default for all accounts"))

    @property
    def size(self) -> int:
        return self.megabytes * 2**20


class TagQuerySet(models.QuerySet["Tag"]):
    """Alias resolution. A canonical tag and its aliases form an alias group."""

    def filter_by_keys(self, collection_id: int, keys: Iterable[str]) -> Self:
        return self.filter(collection=collection_id, key__in=list(keys))

    def filter_public(self) -> Self:
        """Keep the canonical tags that have a public use and are not blocked."""
        return self.filter(uses__gt=0).exclude(state=Tag.State.BLOCKED)

    def resolve_aliases(self) -> TagQuerySet:
        """Return the canonical tag of each of these tags."""
        return Tag.objects.filter(pk__in=self.values("canonical_id"))

    def expand_alias_groups(self) -> TagQuerySet:
        """Return every tag in the alias groups of these tags."""
        return Tag.objects.filter(canonical_id__in=self.values("canonical_id"))


class Tag(ModelWithGeneratedField):
    class State(models.TextChoices):
        ALLOWED = "allowed", _("Allowed")
        UNSUGGESTED = "unsuggested", _("Allowed, but never suggested")
        BLOCKED = "blocked", _("Blocked")

    collection = models.ForeignKey(Collection, models.DO_NOTHING, "tags", db_index=False)
    # The C collation lets one index serve equality, order and prefixes.
    key = models.TextField(db_collation="C")
    search = models.TextField(db_collation="C")
    name = models.TextField()
    # The name that a moderator's rename set. While it is not empty, no save changes `name`.
    fixed_name = models.TextField(db_default="", editable=False)
    # Always one hop: the target is never an alias itself, and its state is the one that counts.
    alias_of = models.ForeignKey("self", models.DO_NOTHING, "aliases", null=True, blank=True)
    # Queries and SQL read a tag through its alias with this column.
    canonical_id = models.GeneratedField(
        expression=Coalesce("alias_of", "id", output_field=models.BigIntegerField()),
        output_field=models.BigIntegerField(),
        db_persist=True,
        db_index=True,
    )
    aliased_at = models.DateTimeField(null=True, blank=True)
    state = models.CharField(max_length=20, choices=State, db_default=State.ALLOWED)
    # Public resources that carry this tag or one of its aliases. Zero on an alias.
    uses = models.IntegerField(db_default=0)
    created_at = models.DateTimeField(db_default=Now())

    objects = TagQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("collection", "key", name="tag_unique_key"),
            models.CheckConstraint(condition=~Q(alias_of=F("id")), name="tag_not_own_alias"),
            models.CheckConstraint(condition=Q(uses__gte=0), name="tag_uses_not_negative"),
        ]
        indexes = [
            models.Index("collection", "search", name="tag_search"),
            models.Index("collection", F("uses").desc(), "key", name="tag_popular"),
            models.Index("collection", "key", condition=~Q(alias_of=None), name="tag_alias"),
            models.Index(
                "collection",
                F("uses").desc(),
                "key",
                condition=Q(state="unsuggested"),
                name="tag_unsuggested",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tag", args=[self.pk])

    @property
    def canonical(self) -> Tag:
        """The target of this alias, or the tag itself."""
        return self.alias_of or self

    @property
    def is_public(self) -> bool:
        return self.uses > 0 and self.state != self.State.BLOCKED


class Post(models.Model):
    """One tagger's tags on one resource."""

    resource = models.ForeignKey(Resource, models.DB_CASCADE, "posts", db_index=False)
    tagger = models.ForeignKey(Tagger, models.DO_NOTHING, "posts", db_index=False)
    time = models.DateTimeField(null=True, blank=True)
    # Denormalized: the keys of its assignments in order, except proposed ones. Every suggestion
    # request reads 100 posts, and would otherwise join a thousand more rows.
    tag_keys = ArrayField(models.TextField(), db_default=[], editable=False)
    # The keys of rejected suggestions. They are stored here because the log is optional.
    rejected = ArrayField(models.TextField(), db_default=[], blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("resource", "tagger", name="post_unique")]
        indexes = [
            models.Index(
                "tagger", F("time").desc(nulls_last=True), F("id").desc(), name="post_latest"
            )
        ]

    def __str__(self) -> str:
        return f"Post {self.pk}"


class Assignment(models.Model):
    """A tag on a post, as written. It is read through aliases, so a merge never rewrites it."""

    class Origin(models.TextChoices):
        TYPED = "typed", _("Typed")
        SUGGESTED = "suggested", _("Suggested")
        COPIED = "copied", _("Copied")
        IMPORTED = "imported", _("Imported")
        PROPOSED = "proposed", _("Proposed")

    pk = models.CompositePrimaryKey("post", "tag")
    post = models.ForeignKey(Post, models.DB_CASCADE, "assignments", db_index=False)
    tag = models.ForeignKey(Tag, models.DO_NOTHING, "assignments", db_index=False)
    position = models.SmallIntegerField()
    origin = models.CharField(max_length=10, choices=Origin)

    class Meta:
        indexes = [models.Index("tag", "post", name="assignment_by_tag")]

    def __str__(self) -> str:
        return f"Tag {self.tag_id} on post {self.post_id}"


class Spelling(models.Model):
    """A post's tags as its tagger last wrote them, by key. An imported post has none."""

    post = models.OneToOneField(Post, models.DB_CASCADE, primary_key=True)
    names = models.JSONField()

    def __str__(self) -> str:
        return f"Spellings on post {self.post_id}"


class Key(models.Model):
    """An API key or personal token. `apikeys.keys.issue_key` creates one."""

    class Kind(models.TextChoices):
        PUBLIC = "public", _("Public key")
        SECRET = "secret", _("Secret key")
        PERSONAL = "personal", _("Personal token")

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=100, blank=True, help_text=_("A note of what it is for."))
    collection = models.ForeignKey(Collection, models.DO_NOTHING, "keys", null=True)
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.DB_CASCADE, "keys", null=True)
    # A name, not a foreign key, so that the key survives removing and repeating an import.
    source_name = models.CharField(_("source"), max_length=255, blank=True)
    origins = ArrayField(models.CharField(max_length=300), default=list, blank=True)
    # A public key's full text, or an identifying prefix of any other key.
    visible_text = models.CharField(_("key"), max_length=50, editable=False)
    digest = models.CharField(max_length=128, unique=True, editable=False)
    # Identifies the form submission that created it, so that a repeated one creates nothing.
    submission_digest = models.CharField(
        max_length=128, unique=True, null=True, blank=True, editable=False
    )
    sealed_signing_key = models.BinaryField(default=b"")
    created_at = models.DateTimeField(db_default=Now())
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(kind="personal", account__isnull=False, collection=None)
                | Q(kind__in=["public", "secret"], account=None, collection__isnull=False),
                name="key_has_account_or_collection",
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.name or Truncator(self.visible_text).chars(22)}"


class ImportJob(models.Model):
    """A data file uploaded in admin. `catalog.imports.jobs` has its state transitions."""

    class State(models.TextChoices):
        READING = "reading", _("Reading")
        REVIEW = "review", _("Waiting for you")
        IMPORTING = "importing", _("Importing")
        IMPORTED = "imported", _("Imported")
        REMOVING = "removing", _("Removing")
        REMOVED = "removed", _("Removed")

    ACTIVE_STATES = (State.READING, State.IMPORTING, State.REMOVING)

    collection = models.ForeignKey(Collection, models.DB_CASCADE, related_name="+")
    file = models.FileField(blank=True)  # Deleted once it is imported.
    file_name = models.CharField(max_length=255)
    source_name = models.CharField(max_length=255, blank=True)
    options = models.JSONField(default=dict)  # fields of `ReadOptions`
    state = models.CharField(max_length=16, choices=State, default=State.READING)
    # Incremented by each request for a step, so that a stale form cannot confirm other options.
    version = models.PositiveIntegerField(default=0)
    attempt_count = models.PositiveSmallIntegerField(default=0)
    progress = models.FloatField(default=0)
    preview = models.JSONField(default=dict)
    outcome = models.TextField(blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")

    def __str__(self) -> str:
        return self.file_name
