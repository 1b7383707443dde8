"""The moderators' pages. Importing a module registers its models with the admin site."""

from tagsite.moderation.admin import history, queues, tags

__all__ = ["history", "queues", "tags"]
