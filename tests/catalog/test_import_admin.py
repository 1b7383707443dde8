"""Importing a file through admin. `run_worker` stands in for Celery's delivery of the task."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tagsite.catalog import tasks
from tagsite.catalog.imports import importer, jobs
from tagsite.catalog.models import ImportJob, Resource

ADD_URL = "/admin/catalog/importjob/add/"
TABLE = 'id,title,tags,private\n1,<b>Storm</b>,"Rain,wind",no\n2,Secret plan,rain,yes\n'


def get_url(job):
    return f"/admin/catalog/importjob/{job.pk}/change/"


def run_worker(job):
    tasks.run_import_job(job.pk)
    job.refresh_from_db()
    return job


@pytest.fixture
def upload(superuser, collection):
    def upload_file(content=TABLE):
        data = {"collection": collection.pk, "file": SimpleUploadedFile("a.csv", content.encode())}
        assert superuser.post(ADD_URL, data, format="multipart").status_code == 302
        return run_worker(ImportJob.objects.latest("pk"))

    return upload_file


@pytest.fixture
def submit(superuser):
    def submit_form(job, **fields):
        superuser.post(get_url(job), {"version": job.version, **fields}, format="multipart")
        return run_worker(job)

    return submit_form


def test_a_file_is_previewed_imported_and_removed(
    upload, submit, superuser, queued, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        job = upload()
        file_name, page = job.file.name, superuser.get(get_url(job)).text
        assert "anyone who can reach this site" in page
        assert "1 posts are private" in page
        assert "&lt;b&gt;Storm" in page
        assert "Secret plan" not in page
        assert not Resource.objects.exists()
        assert submit(job, confirm=1).state == "imported"
    assert Resource.objects.count() == 2
    assert not default_storage.exists(file_name)
    assert ("tagsite.catalog.tasks.run_import_job", job.pk) in queued
    assert ("tagsite.suggestions.tasks.rebuild_collection", job.collection_id) in queued

    assert submit(job, remove=1).state == "removed"
    assert not Resource.objects.exists()


def test_columns_can_be_corrected_after_an_error(upload, submit):
    job = upload("nr,topics\n1,new york\n")
    assert job.error.startswith("a.csv: There is no tags column")
    assert submit(job, confirm=1).state == "review"
    corrections = {"resource": "=nr", "tags": "=topics", "tag_separator": "none"}
    # Changed options lead to a preview, whichever button sent them.
    assert submit(job, confirm=1, **corrections).preview["samples"][0]["tags"] == ["new york"]
    assert submit(job, confirm=1, **corrections).state == "imported"


def test_staff_without_permission_can_neither_see_nor_confirm_a_job(upload, outsider):
    outsider.account.is_staff = True
    outsider.account.save()
    job = upload()
    data = {"version": job.version, "confirm": 1}
    assert outsider.get(get_url(job)).status_code == 403
    assert outsider.get(get_url(job).replace("change", "history")).status_code == 403
    assert outsider.post(get_url(job), data, format="multipart").status_code == 403


def test_a_stale_form_confirms_nothing(upload, submit):
    job = submit(upload())
    assert submit(job, confirm=1, version=job.version - 1).state == "review"
    assert not Resource.objects.exists()


def test_another_file_with_the_same_name_needs_a_source_name(upload, submit):
    submit(upload(), confirm=1)
    job = upload("id,tag\n3,snow\n")
    assert "imported before" in job.error
    submit(submit(job, source_name="a.csv"), confirm=1, source_name="a.csv")
    assert list(Resource.objects.values_list("source__name", flat=True)) == ["a.csv"] * 3


def test_a_failed_import_saves_nothing_and_can_be_repeated(upload, submit, monkeypatch):
    job = upload()
    with monkeypatch.context() as patch:
        patch.setattr(importer, "_publish_changes", lambda *args, **kwargs: 1 / 0)
        assert "failed" in submit(job, confirm=1).error
    assert not Resource.objects.exists()
    assert submit(job, confirm=1).state == "imported"


def test_an_interrupted_job_is_queued_again_until_the_attempt_limit(
    upload, queued, django_capture_on_commit_callbacks
):
    job = upload()
    ImportJob.objects.update(state="importing", attempt_count=jobs.MAX_ATTEMPTS)
    with django_capture_on_commit_callbacks(execute=True):
        tasks.check_import_jobs()
    assert queued == [("tagsite.catalog.tasks.run_import_job", job.pk)]
    assert "stopped twice" in run_worker(job).error


def test_an_unconfirmed_file_expires(upload, django_capture_on_commit_callbacks):
    old_job, new_job = upload(), upload()
    ImportJob.objects.filter(pk=old_job.pk).update(created_at=timezone.now() - timedelta(days=8))
    with django_capture_on_commit_callbacks(execute=True):
        tasks.check_import_jobs()
    assert list(ImportJob.objects.all()) == [new_job]
    assert not default_storage.exists(old_job.file.name)


def test_only_staff_may_send_a_large_file(superuser, outsider, collection):
    def send(person):
        file = SimpleUploadedFile("a.csv", bytes(21 * 2**20))
        return person.post(ADD_URL, {"collection": collection.pk, "file": file}, format="multipart")

    assert not send(outsider).wsgi_request.FILES
    assert send(superuser).url == get_url(ImportJob.objects.get())
