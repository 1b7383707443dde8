from typing import Any

from django.apps import AppConfig


class EmbeddingsConfig(AppConfig):
    name = "tagsite.embeddings"

    def ready(self) -> None:
        from tagsite.catalog.derivation import upload_derived

        upload_derived.connect(embed_derived_upload)


def embed_derived_upload(upload: Any, **_: Any) -> None:
    """Run in the task that derived `upload`, which takes turns among owners."""
    from tagsite.embeddings import indexing

    indexing.embed_if_due(upload.pk)
