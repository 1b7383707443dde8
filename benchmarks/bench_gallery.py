"""A full gallery page of synthetic photos: its queries, and the images that a browser loads."""

import io
import shutil
from typing import Any

from PIL import Image

from benchmarks import site
from benchmarks.measure import report

VIEWPORTS = {"desktop": (1280, 900), "phone": (375, 740)}
IMAGE_SIZES = [(64, 48), (48, 64), (72, 48), (64, 36)]
COUNT_VISIBLE_TILES = """() => [...document.querySelectorAll(".tile")]
  .filter((tile) => tile.getBoundingClientRect().top < innerHeight).length"""


def add_photos(owner: Any, count: int) -> None:
    from uuid import uuid4

    from django.core.files.uploadedfile import SimpleUploadedFile

    from tagsite.catalog import services, uploads
    from tests.support.derivation import derive_pending_uploads

    for index in range(count):
        Image.new("RGB", IMAGE_SIZES[index % len(IMAGE_SIZES)]).save(jpeg := io.BytesIO(), "JPEG")
        file = SimpleUploadedFile(f"{index}.jpg", jpeg.getvalue())
        draft = uploads.create_draft(owner, file, upload_id=str(uuid4()))
        services.save_resource(draft, owner, tags=["photo", f"tag {index}"], draft=False)
    derive_pending_uploads()


def count_queries() -> int:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        Client(SERVER_NAME="localhost").get("/")
    return len(queries)


def measure_loaded_images(url: str) -> None:
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        for name, (width, height) in VIEWPORTS.items():
            page = browser.new_page(viewport={"width": width, "height": height})
            page.goto(url, wait_until="networkidle", timeout=120_000)
            loaded_count = page.evaluate(
                "[...document.querySelectorAll('.tile img')].filter((i) => i.naturalWidth).length"
            )
            visible_count = page.evaluate(COUNT_VISIBLE_TILES)
            label = f"{name}: {loaded_count} images loaded, to {visible_count} in view"
            report(label, loaded_count / visible_count, "times", at_most=3)


def main() -> None:
    with site.use_temporary_site():
        from tagsite.accounts.models import User
        from tagsite.catalog.models import Collection, Tagger
        from tagsite.web.views.gallery import TILES_PER_PAGE

        account = User.objects.create(username="owner")
        owner = Tagger.objects.create(collection=Collection.objects.get(), account=account)
        add_photos(owner, 1)
        baseline_count = count_queries()
        add_photos(owner, TILES_PER_PAGE - 1)
        label = f"queries for {TILES_PER_PAGE} tiles, to the {baseline_count} for one tile"
        report(label, count_queries() / baseline_count, "times", at_most=1)
        with site.run_web_server("tagsite.wsgi") as (port, _):
            measure_loaded_images(f"http://localhost:{port}/")


if __name__ == "__main__":
    main()
