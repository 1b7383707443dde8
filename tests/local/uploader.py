"""Someone who uses a running site, and remembers all that it acknowledged."""

import json
import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests.support.media_samples import create_wav

SIGN_IN = """
from django.test import Client
from tagsite.accounts.models import User

client = Client()
client.force_login(User.objects.create_user("owner", has_research_consent=True))
print(client.cookies["sessionid"].value)
"""
CSRF_TOKEN = "c" * 32
RESOURCES = "/api/v1/resources/"
# Large enough for Django to spool it.
LARGE = 4 * 2**20


def create_unique_wav(size=2000):
    """No two are alike."""
    return create_wav() + random.randbytes(size)


def form(content, name="take.wav", **fields):
    return encode_multipart(BOUNDARY, {**fields, "file": SimpleUploadedFile(name, content)})


class Uploader:
    def __init__(self, home):
        self.home = home
        session = home.run_shell(SIGN_IN).strip()
        self._headers = {
            "Cookie": f"sessionid={session}; csrftoken={CSRF_TOKEN}",
            "X-CSRFToken": CSRF_TOKEN,
        }
        self.files = {}
        self.events = set()

    def send(self, path, body=None, method=None):
        return self.home.runs[-1].request(path, body, method, self._headers)

    def start_upload(self, body, length=None):
        """A connection on which only the headers have been sent."""
        headers = {"Content-Type": MULTIPART_CONTENT, "Content-Length": length or len(body)}
        connection = self.home.runs[-1].connection()
        connection.request("POST", RESOURCES, headers=self._headers | headers)
        return connection

    def finish_upload(self, connection, content):
        response = connection.getresponse()
        answer = json.load(response)
        connection.close()
        if response.status == 201:
            self.files[answer["id"]] = content
        return response.status, answer

    def upload(self, content, **fields):
        body = form(content, **fields)
        connection = self.start_upload(body)
        connection.send(body)
        return self.finish_upload(connection, content)

    def save(self, *tags):
        """The main job: upload, ask, accept a suggestion and save. Returns the resource's id."""
        status, draft = self.upload(create_unique_wav())
        assert status == 201, draft
        tagging = {"tagging": str(uuid.uuid4()), "resource": draft["id"]}
        answer = self._expect("/api/v1/suggestions/", {"tags": ["rain"], **tagging})
        event = {"id": str(uuid.uuid4()), "sequence": 0, "kind": "accept", "list": answer["id"]}
        event["tag"] = answer["suggestions"][0]["tag"]
        receipt = self._expect("/api/v1/events/", {"events": [event], **tagging})
        assert receipt == {"logged": True, "refused": []}
        self.events.add(event["id"])
        saved = {"tags": tags, "draft": False, "tagging": tagging["tagging"]}
        return self._expect(f"{RESOURCES}{draft['id']}/", saved, "PATCH")["id"]

    def type_tag(self, event_id):
        """Each in a tagging of its own. Returns the status."""
        event = {"id": event_id, "sequence": 0, "kind": "typed", "tag": "rain"}
        status, receipt = self.send("/api/v1/events/", {"tagging": event_id, "events": [event]})
        if status == 200:
            assert json.loads(receipt) == {"logged": True, "refused": []}
            self.events.add(event_id)
        return status

    def delete(self, resource_id):
        assert self.send(f"{RESOURCES}{resource_id}/", method="DELETE")[0] == 204
        del self.files[resource_id]

    def assert_nothing_is_lost(self):
        for resource_id, content in self.files.items():
            assert self.send(f"/resources/{resource_id}/file/") == (200, content)
        assert {
            row[0] for row in self.home.execute_sql("SELECT id::text FROM research_event")
        } == self.events

    def _expect(self, path, body, method=None):
        status, content = self.send(path, body, method)
        assert status == 200, content
        return json.loads(content)


class Traffic:
    """Uploads and events, sent without pause from before a block until they succeed after it."""

    def __init__(self, owner):
        self._owner = owner
        self._uploads, self._events = [], []
        self._is_over = threading.Event()
        self._pool = ThreadPoolExecutor()

    def __enter__(self):
        self._senders = [
            self._pool.submit(self._send_continuously, self._upload, self._uploads),
            self._pool.submit(self._send_continuously, self._owner.type_tag, self._events),
        ]
        self._wait_until(lambda: self._uploads and self._events)
        return self

    def __exit__(self, *_):
        try:
            self._wait_until(lambda: 503 not in (self._uploads[-1], self._events[-1]))
        finally:
            self._is_over.set()
            self._pool.shutdown()
        for sender in self._senders:
            sender.result()
        assert (set(self._uploads), set(self._events)) == ({201, 503}, {200, 503})

    def wait_for_statuses(self):
        """Of the first upload and the first event that start after this call."""
        upload, event = len(self._uploads) + 1, len(self._events) + 1
        self._wait_until(lambda: self._uploads[upload:] and self._events[event:])
        return [self._uploads[upload], self._events[event]]

    def _upload(self, upload_id):
        return self._owner.upload(create_wav() + upload_id.encode(), upload_id=upload_id)[0]

    def _send_continuously(self, send, statuses):
        """What got 503 may have been stored even so, and is sent again under the same id."""
        new_id = str(uuid.uuid4())
        while not self._is_over.is_set():
            statuses.append(send(new_id))
            if statuses[-1] == 503:
                self._is_over.wait(0.02)
            else:
                new_id = str(uuid.uuid4())

    def _wait_until(self, condition):
        site = self._owner.home.runs[-1]
        site.wait_until(lambda: condition() or any(sender.done() for sender in self._senders))
