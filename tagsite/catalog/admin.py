from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from tagsite.catalog import services
from tagsite.catalog.imports.admin import ImportJobAdmin
from tagsite.catalog.models import ImportJob, Post, Resource, Source, StorageQuota, Tagger
from tagsite.core.admin import ReadOnlyMixin
from tagsite.core.changelists import LargeTableAdmin

admin.site.register(ImportJob, ImportJobAdmin)


@admin.register(Source)
class SourceAdmin(ReadOnlyMixin, admin.ModelAdmin[Source]):
    list_display = ["name", "collection", "is_synthetic", "imported_at"]


@admin.register(StorageQuota)
class StorageQuotaAdmin(admin.ModelAdmin[StorageQuota]):
    list_display = ["__str__", "megabytes"]
    list_select_related = ["account"]
    autocomplete_fields = ["account"]
    search_fields = ["account__username"]


@admin.register(Tagger)
class TaggerAdmin(ReadOnlyMixin, LargeTableAdmin):
    list_display = ["__str__", "collection", "account", "source"]
    list_select_related = ["collection", "account", "source"]
    list_filter = ["collection"]
    # Another site's id for a person is never shown.
    fields = ["collection", "account", "source"]


@admin.register(Resource)
class ResourceAdmin(ReadOnlyMixin, LargeTableAdmin):
    """Public and taken-down resources only: a private one reaches nobody but its owner."""

    list_display = ["__str__", "collection", "source", "changed_at", "is_taken_down"]
    list_select_related = ["collection", "source"]
    list_filter = ["collection", "is_taken_down"]
    sortable_by = []  # No index serves another order than newest first.
    fields = ["title", "collection", "source", "owner", "changed_at"]
    actions = ["take_down", "restore"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Resource]:
        return super().get_queryset(request).filter(Q(is_public=True) | Q(is_taken_down=True))

    @admin.action(description="Take the selected resources down", permissions=["take_down"])
    def take_down(self, request: HttpRequest, resources: QuerySet[Resource]) -> None:
        for resource in resources:
            services.take_down_resource(resource)

    @admin.action(description="Let their owners publish them again", permissions=["take_down"])
    def restore(self, request: HttpRequest, resources: QuerySet[Resource]) -> None:
        resources.update(is_taken_down=False)

    def has_take_down_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.change_resource")


@admin.register(Post)
class PostAdmin(ReadOnlyMixin, LargeTableAdmin):
    list_display = ["__str__", "resource", "tagger", "time"]
    list_select_related = ["resource", "tagger"]
    sortable_by = []
    fields = ["resource", "tagger", "time", "tags"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Post]:
        return super().get_queryset(request).filter(resource__is_public=True)

    def tags(self, post: Post) -> str:
        assignments = post.assignments.select_related("tag").order_by("position")
        return ", ".join(f"{item.tag} ({item.origin})" for item in assignments)
