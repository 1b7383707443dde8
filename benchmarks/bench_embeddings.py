"""Embedding a batch of synthetic 12-megapixel photos on a running site. Pass the batch size."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable

from benchmarks import bench_media
from benchmarks.bench_startup import MANAGE, run_site
from benchmarks.measure import report, seconds
from recommender.encoders import ENCODERS

POLL_INTERVAL_SECONDS = 0.2


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(POLL_INTERVAL_SECONDS)


class Uploader(bench_media.Uploader):
    def upload(self, photo: bytes) -> int:
        """Append random bytes, so that no embedding is reused."""
        return super().upload(photo + uuid.uuid4().bytes)

    def is_embedded(self, resource_id: int) -> bool:
        state = self.get(f"{self.url}/resources/{resource_id}/").json()["embedding"]
        assert state != "unavailable"
        return state == "ready"

    def wait_for_embedding(self, resource_id: int) -> None:
        wait_until(lambda: self.is_embedded(resource_id))

    def get_snapshot_id(self) -> int | None:
        return self.post(f"{self.url}/suggestions/", json={}).json()["model"]

    def time_rebuild(self, photo: bytes) -> float:
        """Publish and delete a photo, which queues a rebuild at once, and wait for it."""
        url = f"{self.url}/resources/{self.upload(photo)}/"
        self.patch(url, json={"tags": ["lake"], "draft": False})
        old_id = self.get_snapshot_id()
        self.delete(url)
        return seconds(lambda: wait_until(lambda: self.get_snapshot_id() not in (old_id, None)))


def main() -> None:
    photo_count = int(sys.argv[1]) if len(sys.argv) > 1 else bench_media.BATCH_SIZE
    photo = bench_media.create_photo(4000, 3000)
    with bench_media.use_home_with_queue():
        os.environ["TAGSITE_ENCODERS"] = "on"
        for encoder in ENCODERS.values():
            encoder.prepare()
        with run_site() as port:
            script = bench_media.PRINT_SESSION_KEYS
            keys = subprocess.check_output([*MANAGE, "shell", "-v0", "-c", script], text=True)
            batch, single = (Uploader(port, key) for key in keys.split())
            idle_rebuild = min(single.time_rebuild(photo) for _ in range(2))
            idle_upload = seconds(lambda: single.wait_for_embedding(single.upload(photo)), 3)

            ids = [batch.upload(photo) for _ in range(photo_count)]
            batch.wait_for_embedding(ids[0])
            waiting_count = sum(not batch.is_embedded(resource_id) for resource_id in ids)
            busy_upload = seconds(lambda: single.wait_for_embedding(single.upload(photo)))
            assert not batch.is_embedded(ids[-1]), "The batch is too small to measure."
            busy_rebuild = single.time_rebuild(photo)
    label = f"while {photo_count} photos are embedded"
    report("photos still waiting when the first has suggestions", waiting_count, "", at_least=1)
    report(f"another user's photo {label}", busy_upload / idle_upload, "x idle", at_most=4)
    report(f"a rebuild {label}", busy_rebuild / idle_rebuild, "x idle", at_most=4)


if __name__ == "__main__":
    main()
