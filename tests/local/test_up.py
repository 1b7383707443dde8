"""`manage.py up`, with real processes. Starting is slow, so tests share a run while it lasts."""

import re
import shutil
import signal
import socket

import pytest

from tagsite.local import launcher, supervisor


def extract_password(output):
    return re.findall(r"password: ([0-9a-f]{20})$", output, re.MULTILINE)


@pytest.fixture(scope="module")
def first_output(shared_home):
    with shared_home.keep_database_running():
        shared_home.use_rank_p()
        return shared_home.start_site().output


@pytest.fixture
def site(shared_home, first_output):
    return shared_home.get_current_run()


def test_the_first_start_suggests_from_the_starter_data(site):
    assert site.request("/health/")[0] == 200
    assert site.suggest("rain")


@pytest.mark.usefixtures("site")
def test_the_printed_password_signs_in_an_admin_who_takes_part(shared_home, first_output):
    (password,) = extract_password(first_output)
    script = (
        "from django.contrib.auth import authenticate\n"
        f"admin = authenticate(username='admin', password={password!r})\n"
        "print(admin.is_superuser, admin.has_research_consent)"
    )
    assert shared_home.run_shell(script) == "True True\n"


def test_a_busy_port_is_refused_before_any_work(new_home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        refused = new_home.run_manage("up", f"--port={port}")
    (line,) = refused.stderr.splitlines()
    assert refused.returncode == 1
    assert line.startswith(f"Port {port} is in use.")
    assert not (new_home.path / "postgres").exists()


def test_the_web_server_starts_without_its_database_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", f"postgres:///tags?host={tmp_path}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        web_server = supervisor.create_web_server(listener)
        try:
            launcher._print_status("URL", launcher._fetch_health_status(listener, web_server))
        finally:
            web_server.stop()
    assert "running at URL but cannot reach its database" in capsys.readouterr().out


def test_ctrl_c_stops_everything(site, shared_home, wait_for_exit):
    children = site.find_descendants()
    assert site.stop(signal.SIGINT) == 0
    assert wait_for_exit(children)
    assert not shared_home.database_is_running


@pytest.mark.usefixtures("first_output")
def test_a_lost_snapshot_is_rebuilt_without_waiting_for_beat(shared_home, monkeypatch):
    shared_home.runs[-1].stop()
    shutil.rmtree(shared_home.path / "files" / "snapshots")
    monkeypatch.setitem(shared_home.environment, "TAGSITE_REBUILD_CHECK_SECONDS", "3600")
    run = shared_home.start_site()
    assert "no model" in run.output
    run.wait_until(lambda: run.request("/health/")[0] == 200)
    assert run.stop() == 0
    assert "Traceback" not in run.output


@pytest.mark.usefixtures("first_output")
def test_it_stops_when_the_make_that_runs_it_is_killed(shared_home, wait_for_exit):
    shared_home.runs[-1].stop()
    run = shared_home.start_site("--stop-with-parent", prefix=["sh", "-c", '"$@"; true', "make"])
    children = run.find_descendants()
    run.stop(signal.SIGKILL)
    assert wait_for_exit(children)


def test_a_bad_file_then_a_good_one_then_none(new_home, tags_file, tmp_path):
    refused = new_home.run_manage("up", "--port=0", f"--data={tmp_path / 'missing.csv'}")
    assert refused.returncode == 1
    assert "missing.csv" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not new_home.database_is_running

    with new_home.keep_database_running():
        new_home.use_rank_p()
        run = new_home.start_site(f"--data={tags_file}")
        assert extract_password(run.output)
        assert "otter" in run.suggest("kelp")
        assert run.stop(signal.SIGTERM) == 0

        assert new_home.run_manage("remove_import", tags_file.name).returncode == 0
        assert new_home.start_site().suggest("rain") == []
