"""Runs inside `manage.py shell` of this version or of the release, for `bench_media`.

Uploads the file at each path on standard input, and prints the seconds until the response.
"""

import sys
import time
from pathlib import Path

from django.contrib.auth import get_user_model
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

client = Client(SERVER_NAME="localhost")
client.force_login(get_user_model().objects.create_user("uploader"))
for line in sys.stdin:
    path = Path(line.strip())
    file = SimpleUploadedFile(path.name, path.read_bytes())
    started = time.perf_counter()
    response = client.post("/api/v1/resources/", {"file": file})
    elapsed = time.perf_counter() - started
    assert response.status_code == 201, response.content
    # With no earlier draft, the next upload also pays for queueing its task.
    client.delete(f"/api/v1/resources/{response.json()['id']}/")
    print(elapsed, flush=True)
