"""Reads a site through HTTP alone, so that it works with the release and every later version."""

import hashlib
import io
import json
import re
import socket
import subprocess
from contextlib import contextmanager
from zipfile import ZipFile

import requests

from tagsite.core.file_locks import wait_until

STARTUP_TIMEOUT = 600  # The server compiles blend before it listens.
PASSWORD = "a long test passphrase"
ORIGIN = "https://host.example"
EXPORT_TABLES = ["shown", "tags", "taggings", "lists", "events", "merges", "folksonomy"]


@contextmanager
def run_server(manage_command, environment):
    """Yield the URL of a web server. No worker runs, so no periodic task changes the data."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def is_listening():
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    command = [*manage_command, "runserver", "--noreload", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=environment) as server:
        try:
            wait_until(lambda: is_listening() or server.poll() is not None, STARTUP_TIMEOUT)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


class Client(requests.Session):
    def __init__(self, base_url, *, session_id=None, key=None):
        super().__init__()
        self.base_url, self.trust_env = base_url, False
        if session_id:
            self.cookies["sessionid"] = session_id
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def request(self, method, url, **options):
        return super().request(method, self.base_url + url, **options)

    def get_ok(self, path, **query):
        response = self.get(path, params=query)
        assert response.status_code == 200, (path, response.text)
        return response

    def submit_form(self, path, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get_ok(path).text)[1]
        return self.post(path, data={"csrfmiddlewaretoken": token, **fields})

    def list_resources(self, **query):
        page = self.get_ok("/api/v1/resources/", **query).json()
        resources = page["results"]
        while page["next"]:
            page = self.get_ok(page["next"].removeprefix(self.base_url)).json()
            resources += page["results"]
        return resources


def parse_json_lines(content):
    return [json.loads(line) for line in content.splitlines()]


def select_fields(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def read_account(client):
    with ZipFile(io.BytesIO(client.get_ok("/account/data/").content)) as archive:

        def read_rows(name):
            return parse_json_lines(archive.read(f"{name}.jsonl"))

        resources = [
            client.get_ok(f"/api/v1/resources/{resource_id}/").json()
            for resource_id in sorted(row["id"] for row in read_rows("resources"))
        ]
        return {
            "profile": read_rows("account"),
            "resources": resources,
            "file_digests": [
                hashlib.sha256(client.get_ok(resource["file"]["url"]).content).hexdigest()
                for resource in resources
            ],
            "written_tags": read_rows("tags"),
            # Exports omit the taggings of private resources; this archive has them.
            "log_ids": {
                table: sorted(row["id"] for row in read_rows(f"log/{table}"))
                for table in ("taggings", "lists", "events")
            },
            "outcome_count": len(read_rows("log/outcomes")),
        }


def read_site(base_url, credentials):
    """Return the site's state by section, as JSON values. No request changes that state."""
    visitor = Client(base_url)
    researcher = Client(base_url, key=credentials["personal_token"])
    operator = Client(base_url, key=credentials["secret_key"])
    state = {
        f"account {username}": read_account(Client(base_url, session_id=session_id))
        for username, session_id in credentials["sessions"].items()
    }
    for table in EXPORT_TABLES:
        response = researcher.get_ok("/api/v1/exports/", table=table, format="jsonl")
        state[f"export {table}"] = parse_json_lines(response.content)
    state["export manifest"] = researcher.get_ok("/api/v1/exports/1/manifest/").json()
    state["public resources"] = select_fields(
        visitor.list_resources(), "id", "title", "tags", "private", "draft"
    )
    state["completions"] = {
        prefix: visitor.get_ok("/api/v1/tags/", q=prefix).json()["results"]
        for prefix in ("r", "s", "t", "w", "ca", "日")
    }
    state["external resources"] = [
        operator.get_ok("/api/v1/external/resources/", external_id=external_id).json()
        for external_id in ("r0", "r1", "photo/1", "photo/2")
    ]
    return state
