"""Sending a simulated tagging to the API, as the widget and its host site would."""

import time
import uuid
from random import Random
from typing import Any

from django.conf import settings
from django.test import Client

from recommender import Post
from recommender.normalization import make_tag_key
from tagsite.api.serializers.events import MAX_EVENTS
from tagsite.core import db
from tagsite.simulation import user_model
from tagsite.simulation.user_model import LIST_LENGTH, SuggestionList


class ApiError(Exception):
    """The API responded with an error status."""


class ApiClient:
    """Calls the site's request handler in this process, so no server needs to be running."""

    def __init__(self, secret_key: str) -> None:
        host = settings.ALLOWED_HOSTS[0].lstrip(".").replace("*", "localhost")
        self.client = Client(headers={"Authorization": f"Bearer {secret_key}", "Host": host})

    def tag_post(self, post: Post, rng: Random) -> None:
        ids = {"user": post.user, "external_id": post.resource, "tagging": str(uuid.uuid4())}
        fields = ids | {"title": post.title or ""}

        def suggest(input_tags: list[str], rejected_tags: list[str]) -> SuggestionList:
            query = {
                "tags": input_tags,
                "rejected": rejected_tags,
                "limit": LIST_LENGTH,
                "description": post.description or "",
            }
            response = self._send("post", "suggestions", fields | query)
            items = response["suggestions"]
            keys = [make_tag_key(item["tag"]) for item in items]
            return SuggestionList(response["id"], keys, sum(item["chosen"] for item in items))

        tagging = user_model.simulate_tagging(post.tags, suggest, rng)
        events = [
            {"id": str(uuid.uuid4()), "sequence": sequence, **event}
            for sequence, event in enumerate(tagging.events, start=1)
        ]
        for batch in db.iter_batches(events, MAX_EVENTS):
            self._send("post", "events", ids | {"events": batch})
        self._send("put", "external/resources", fields | {"tags": tagging.tags})

    def _send(self, method: str, path: str, body: dict[str, Any]) -> Any:
        send = getattr(self.client, method)
        while (
            response := send(f"/api/v1/{path}/", body, "application/json", secure=True)
        ).status_code == 429:
            time.sleep(int(response["Retry-After"]))
        if response.status_code != 200:
            raise ApiError(f"{path} returned {response.status_code}: {response.content.decode()}")
        return response.json()
