from django.urls import path

from photos.views import PhotoCreateView, PhotoUpdateView

urlpatterns = [path("", PhotoCreateView.as_view()), path("<int:pk>/", PhotoUpdateView.as_view())]
