"""Acknowledging an upload, against the release, and deriving a batch of 12-megapixel photos.

Pass `uploads`, or the size of the batch, to run only that part. The files are synthetic.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import requests
from PIL import Image

from benchmarks.bench_startup import MANAGE, run_site
from benchmarks.measure import report, seconds
from tests.support import media_samples
from tests.support.homes import use_temporary_home

RELEASE_COMMIT = "7f56483"
REPEATS = 15
BATCH_SIZE = 200
CSRF_TOKEN = "b" * 32
PRINT_SESSION_KEYS = """
from django.test import Client
from tagsite.accounts.models import User
for name in ("batch", "single"):
    client = Client()
    client.force_login(User.objects.create_user(name))
    print(client.session.session_key)
"""


def create_photo(width: int, height: int) -> bytes:
    """Upscaled noise, which compresses about as well as a photograph."""
    noise = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    image = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
    return media_samples.encode_image(
        image, "JPEG", quality=90, xmp=media_samples.build_xmp(["lake"])
    )


@contextmanager
def use_home_with_queue() -> Iterator[None]:
    with use_temporary_home():
        del os.environ["CELERY_BROKER_URL"]  # The default is the database's queue.
        os.environ["TAGSITE_SIGNED_IN_RATE"] = "1000000"
        yield


@contextmanager
def run_upload_client(checkout: Path) -> Iterator[Callable[[Path], float]]:
    """Yield a function that uploads a file to the site in `checkout`, and returns the seconds."""
    script = Path(__file__).with_name("upload_client.py").read_text()
    with (
        use_home_with_queue(),
        subprocess.Popen(
            [*MANAGE, "shell", "--verbosity=0", "--command", script],
            cwd=checkout,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):

        def time_upload(path: Path) -> float:
            print(path, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield time_upload


def measure_uploads(directory: Path) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT])
    with tarfile.open(fileobj=io.BytesIO(archive)) as release:
        release.extractall(directory / "release")
    files = {
        "12-megapixel.jpg": create_photo(4000, 3000),
        "2-megapixel.jpg": create_photo(1600, 1200),
        "10-megabyte.wav": media_samples.create_wav("Rain", ["rain"], seconds=625),
        "tiny.wav": media_samples.create_wav("Rain", ["rain"]),
        "20-second.mp4": media_samples.create_recording("mp4", "aac", "libx264", seconds=20),
    }
    with (
        run_upload_client(directory / "release") as time_release,
        run_upload_client(Path.cwd()) as time_current,
    ):
        for name, content in files.items():
            (path := directory / name).write_bytes(content)
            pairs = [(time_current(path), time_release(path)) for _ in range(REPEATS)]
            current, baseline = np.median(pairs, axis=0)
            label = f"acknowledging {name} ({1000 * current:.0f} ms)"
            report(label, current / baseline, "x release", at_most=1)


def get_sandbox_megabytes() -> float:
    """Return the largest resident size among the sandbox's processes under this one."""
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.cmdline()[-1:] == ["tagsite.catalog.media.sandbox_server"]:
                sizes.append(process.memory_info().rss)
    return max(sizes) / 2**20


class Uploader(requests.Session):
    def __init__(self, port: int, session_key: str) -> None:
        super().__init__()
        self.url, self.trust_env = f"http://127.0.0.1:{port}/api/v1", False
        self.cookies.update({"sessionid": session_key, "csrftoken": CSRF_TOKEN})
        self.headers["X-CSRFToken"] = CSRF_TOKEN
        self.hooks["response"] = [lambda response, **_: response.raise_for_status()]

    def upload(self, photo: bytes) -> int:
        return self.post(f"{self.url}/resources/", files={"file": ("a.jpg", photo)}).json()["id"]

    def is_derived(self, resource_id: int) -> bool:
        state = self.get(f"{self.url}/resources/{resource_id}/").json()["file"]["state"]
        assert state != "failed"
        return state == "ready"

    def upload_and_wait(self, photo: bytes) -> None:
        resource_id = self.upload(photo)
        while not self.is_derived(resource_id):
            time.sleep(0.1)

    def time_suggestion(self) -> float:
        return seconds(lambda: self.post(f"{self.url}/suggestions/", json={"tags": ["rain"]}))


def measure_batch(photo_count: int) -> None:
    photo = create_photo(4000, 3000)
    with use_home_with_queue(), run_site() as port:
        command = [*MANAGE, "shell", "--verbosity=0", "--command", PRINT_SESSION_KEYS]
        keys = subprocess.check_output(command, text=True).split()
        batch, single = (Uploader(port, key) for key in keys)
        idle_upload = seconds(lambda: single.upload_and_wait(photo), 3)
        idle_suggestion = np.median([single.time_suggestion() for _ in range(100)])

        last_id = max(batch.upload(photo) for _ in range(photo_count))
        busy_upload = seconds(lambda: single.upload_and_wait(photo))
        samples = []
        while not batch.is_derived(last_id):
            samples.append((single.time_suggestion(), get_sandbox_megabytes()))
            time.sleep(0.1)
    latencies, megabytes = np.transpose(samples)
    label = f"while {photo_count} photos are derived"
    report(f"a suggestion {label}", np.median(latencies) / idle_suggestion, "x idle", at_most=2)
    report(f"another user's photo {label}", busy_upload / idle_upload, "x idle", at_most=4)
    report(f"peak memory of a decoder {label}", megabytes.max(), "MB", at_most=500)


def main() -> None:
    part = sys.argv[1] if len(sys.argv) > 1 else None
    if part in (None, "uploads"):
        with tempfile.TemporaryDirectory() as directory:
            measure_uploads(Path(directory))
    if part != "uploads":
        measure_batch(int(part or BATCH_SIZE))


if __name__ == "__main__":
    main()
