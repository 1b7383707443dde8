from django.db import models
from taggit.managers import TaggableManager


class Photo(models.Model):
    author = models.CharField(max_length=150)  # A real site has a foreign key to its user.
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    is_private = models.BooleanField(default=False)
    tags = TaggableManager(blank=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/{self.pk}/"
