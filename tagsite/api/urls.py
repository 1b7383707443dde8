from django.conf import settings
from django.urls import path
from django.views.decorators.csp import csp_override
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from tagsite.api.views import (
    events,
    exports,
    external,
    muted_tags,
    resources,
    scripts,
    suggestions,
    tags,
)

# Swagger UI sets styles inline. Its script stays in a file of its own.
docs = csp_override(settings.SECURE_CSP | {"style-src": ["'self'", "'unsafe-inline'"]})(
    SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="site/api_docs.html")
)

urlpatterns = [
    path("v1/suggestions/", suggestions.SuggestionsView.as_view()),
    path("v1/events/", events.EventsView.as_view()),
    path("v1/tags/", tags.TagCompletionView.as_view()),
    path("v1/muted-tags/", muted_tags.MutedTagsView.as_view()),
    path("v1/resources/", resources.ResourceListView.as_view()),
    path("v1/resources/<int:pk>/", resources.ResourceDetailView.as_view()),
    path("v1/external/resources/", external.ExternalResourceView.as_view()),
    path("v1/external/users/", external.ExternalUserView.as_view()),
    path("v1/embed.js", scripts.serve_embed_script, name="embed"),
    *exports.urlpatterns,
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", docs, name="api-docs"),
]
