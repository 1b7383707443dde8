"""A mock of the API, for Playwright's `route`."""

from functools import partial
from urllib.parse import parse_qs, urlsplit

RANKING = ["storm", "thunder", "wind", "water", "nature", "weather", "drops", "roof"]
VOCABULARY = {"test": 40, "tesla": 9, "İstanbul": 7, "field-recording": 1234}


class MockApi:
    """Responds at once, unless the path is in `deferred` or `failures` (status or "offline")."""

    def __init__(self):
        self.ranking = RANKING
        self.chosen_count = 3
        self.overrides = {}
        self.failures = {}
        self.deferred = {}
        self.requests = {"suggestions": [], "tags": [], "events": [], "muted-tags": []}

    def handle_route(self, route):
        url = urlsplit(route.request.url)
        path = url.path.split("/")[-2]
        body = route.request.post_data_json or parse_qs(url.query, keep_blank_values=True)
        self.requests[path].append(body)
        failure = self.failures.get(path)
        build_response = {"suggestions": self.build_suggestions, "tags": self.build_completions}
        respond = partial(route.fulfill, json=build_response.get(path, lambda body: {})(body))
        if failure == "offline":
            route.abort()
        elif failure:
            errors = [{"code": "not_authenticated"}] if failure == 403 else []
            route.fulfill(status=failure, json={"errors": errors})
        elif path in self.deferred:
            self.deferred[path].append(respond)
        else:
            respond()

    def build_suggestions(self, body):
        tags = [tag for tag in self.ranking if tag not in body["tags"] + body["rejected"]]
        return {
            "id": f"list-{len(self.requests['suggestions'])}",
            "logged": "tagging" in body,
            "note": None,
            "suggestions": [
                {
                    "tag": tag,
                    "score": 1,
                    "reason": "often with rain",
                    "chosen": i < self.chosen_count,
                }
                for i, tag in enumerate(tags)
            ],
            **self.overrides,
        }

    def build_completions(self, query):
        [q] = query["q"]
        tags = [{"id": 1, "name": name, "uses": uses} for name, uses in VOCABULARY.items()]
        return {
            "results": [tag for tag in tags if tag["name"].replace("İ", "i").startswith(q)],
            "spelling": tags[-1] if q == "field-recoding" else None,
        }
