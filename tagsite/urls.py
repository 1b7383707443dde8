from django.contrib import admin
from django.urls import include, path
from django.views.i18n import JavaScriptCatalog

from tagsite.deployment import health

# Here rather than at start-up, so that commands and workers do not load admin's pages.
admin.autodiscover()

urlpatterns = [
    path("api/", include("tagsite.api.urls")),
    path("", include("tagsite.web.urls")),
    path("accounts/", include("allauth.urls")),
    path("health/", health.health, name="health"),
    path("admin/", admin.site.urls),
    path("i18n.js", JavaScriptCatalog.as_view(packages=["tagsite.web"]), name="translations"),
]
handler404 = "tagsite.web.views.errors.handle_not_found"
handler500 = "tagsite.web.views.errors.handle_server_error"
