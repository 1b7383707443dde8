import json
import logging
import subprocess
import sys

import pytest

from tagsite.deployment.log_formatters import JSONFormatter, PlainFormatter
from tests.support.programs import ROOT
from tests.support.servers import Server, find_free_port, wait_until


@pytest.fixture
def records(owner, caplog, monkeypatch):
    """A failed request and a failed task, both with confidential text."""

    def fail(request, *_):
        raise KeyError(request.data["tags"][0])

    monkeypatch.setattr("rest_framework.views.APIView.check_throttles", staticmethod(fail))
    owner.raise_request_exception = False
    owner.post("/api/v1/suggestions/?key2=confidential", {"tags": ["confidential"]})
    logging.getLogger("celery").error(
        "Task %(name)s: %(exc)s", {"name": "a", "exc": "confidential"}
    )
    return caplog.records


def test_json_redacts_users_text(records):
    lines = [JSONFormatter().format(record) for record in records]
    assert "confidential" not in "".join(lines)
    failure, task = map(json.loads, lines)
    assert (failure["route"], failure["error"]) == ("/api/v1/suggestions/", "KeyError")
    assert failure["message"] == "A request failed"
    assert failure["traceback"][-1].endswith(" fail")
    assert task["message"] == "Task a: …"


def test_plain_redacts_users_text(records):
    failure, task = (PlainFormatter().format(record) for record in records)
    assert "confidential" not in failure + task
    assert "A request failed method=POST route=/api/v1/suggestions/ status_code=500\n" in failure
    assert failure.endswith(" fail\nKeyError")
    assert task.endswith(" ERROR celery: Task a: …")


def test_celerys_own_setup_leaves_its_loggers_redacted():
    script = """
import django, logging
from tagsite.celery import app

django.setup()
app.log.setup(loglevel=logging.WARNING)
for name in ("celery.task.example", "celery.app.trace", "multiprocessing"):
    logging.getLogger(name).error("Failed on %s", "confidential")
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert result.stderr.count("Failed on …") == 3, result.stderr
    assert "confidential" not in result.stderr


def test_gunicorn_does_not_quote_a_malformed_request(tmp_path):
    port = find_free_port()
    application = "django.core.wsgi:get_wsgi_application()"
    options = [f"--bind=127.0.0.1:{port}", "--no-control-socket"]
    options.append("--env=DJANGO_SETTINGS_MODULE=tagsite.settings")
    command = [sys.executable, "-m", "gunicorn", application, *options]
    server = Server(command, tmp_path / "web.log", port=port)
    try:
        server.wait()
        assert server.request("/", headers={"confidential(": "1"}).status == 400
        assert wait_until(lambda: "WARNING" in server.log.read_text())
    finally:
        server.stop()
    assert "Refused a request" in server.log.read_text()
    assert "confidential" not in server.log.read_text()
