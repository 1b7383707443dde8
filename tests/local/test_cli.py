import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from django.db import connection

from tests.support.programs import ROOT


@pytest.mark.parametrize("command", ["help", "check", "import_tags --help"])
def test_a_question_leaves_no_home(new_home, command):
    answer = new_home.run_manage(*command.split())
    assert answer.returncode == 0, answer.stderr
    assert not new_home.path.exists()


def test_evaluating_a_file_needs_no_django(new_home):
    answer = new_home.run_manage("evaluate", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--protocol" in answer.stdout
    assert "recommender" in answer.stderr
    assert "django" not in answer.stderr


def test_overlapping_commands_work_on_a_new_home_and_leave_nothing_running(new_home, tags_file):
    with ThreadPoolExecutor() as pool:
        other = pool.submit(new_home.run_manage, "export_log", "--format=csv")
        imported = new_home.run_manage("import_tags", str(tags_file))
    assert imported.returncode == 0, imported.stderr
    assert other.result().returncode == 0, other.result().stderr
    assert "otter" in new_home.run_manage("suggest", "kelp").stdout
    assert not new_home.database_is_running


@pytest.mark.django_db(transaction=True)
def test_a_database_that_is_not_utf8_is_refused(new_home):
    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE ascii ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    address = urlencode({"host": connection.settings_dict["HOST"], "port": 5432})
    answer = new_home.run_manage("migrate", DATABASE_URL=f"postgres://tagsite@/ascii?{address}")
    assert answer.returncode == 1
    assert answer.stderr.startswith("The database is encoded as SQL_ASCII, but tags need UTF-8.")


def test_a_database_that_is_down_gets_one_line(new_home, tmp_path):
    answer = new_home.run_manage("migrate", DATABASE_URL=f"postgres:///tags?host={tmp_path}")
    (line,) = answer.stderr.splitlines()
    assert line.startswith("Cannot reach the database:")


def test_a_python_without_the_dependencies_is_told_to_run_make(tmp_path):
    (tmp_path / "manage.py").write_text((ROOT / "manage.py").read_text())
    bare_python = [sys.executable, "-I", "-S"]
    answer = subprocess.run([*bare_python, tmp_path / "manage.py"], capture_output=True, text=True)
    assert answer.stderr == "Tagsite's dependencies are not installed. Run `make install` first.\n"
