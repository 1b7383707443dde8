import os
import re
import subprocess
import sys
from operator import attrgetter

import pytest
from django.core import mail
from django.core.exceptions import ImproperlyConfigured

from tagsite.config import environment
from tagsite.deployment import key_checks
from tests.support.programs import ROOT


def run_manage(*arguments, **variables):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    inherited = {**os.environ, **variables}
    inherited.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)  # The browser tests set it.
    return subprocess.run(command, env=inherited, capture_output=True, text=True)


def list_documented_variables():
    return re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)


def test_the_public_address_is_all_that_the_deployment_check_needs():
    answer = run_manage(
        "check", "--deploy", "--fail-level=WARNING", TAGSITE_URL="https://example.org"
    )
    assert answer.returncode == 0, answer.stderr


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Tags.Example.org:443/", "https://tags.example.org"),
        ("http://[::1]:8000", "http://[::1]:8000"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_an_address_reads_as_browsers_send_it(url, origin):
    assert environment.parse_public_url(url).origin == origin


@pytest.mark.parametrize(
    "url", ["example.org", "https://example.org/tags", "https://a:b", "https://"]
)
def test_any_other_address_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match="TAGSITE_URL must look like"):
        environment.parse_public_url(url)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://localhost", ("localhost", 25, "", "", False, False)),
        ("smtp+tls://a%40b:p%2F%24@mail.example", ("mail.example", 587, "a@b", "p/$", True, False)),
        ("smtp+ssl://u:123@mail.example:1465", ("mail.example", 1465, "u", "123", False, True)),
    ],
)
def test_the_mail_address_sets_up_djangos_mailer(url, expected, settings):
    settings.MAILERS = {"default": environment.get_mailer_settings(url)}
    read = attrgetter("host", "port", "username", "password", "use_tls", "use_ssl")
    assert read(mail.mailers.default) == expected


@pytest.mark.parametrize(
    "url", ["mail.example", "smtp://", "smtp://a:b", "smtp://a?tls=1", "consolemail://a"]
)
def test_any_other_mail_address_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL must look like"):
        environment.get_mailer_settings(url)


@pytest.mark.parametrize("text", ["2GB", "0", "-1", "1.5", "$5"])
def test_a_bad_number_names_its_variable(text, monkeypatch):
    monkeypatch.setenv("TAGSITE_MAX_UPLOAD_MB", text)
    with pytest.raises(ImproperlyConfigured, match="TAGSITE_MAX_UPLOAD_MB must be a whole number"):
        environment.get_integer("TAGSITE_MAX_UPLOAD_MB", 2048)


def test_an_empty_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "0")  # Some settings are sets.
    empty = {
        name: "" for name in list_documented_variables() if name.startswith(("TAGSITE_", "EMAIL_"))
    }
    del empty["TAGSITE_HOME"]
    answer = run_manage("diffsettings", **empty)
    assert (answer.returncode, answer.stdout) == (0, run_manage("diffsettings").stdout), (
        answer.stderr
    )


def test_a_key_may_start_with_a_dollar_sign():
    assert (
        "SECRET_KEY = '$chosen'" in run_manage("diffsettings", TAGSITE_SECRET_KEY="$chosen").stdout
    )


def test_shared_files_need_shared_keys():
    answer = run_manage("check", TAGSITE_STORAGE_URL="s3://tags", TAGSITE_SECRET_KEY="chosen")
    assert answer.stderr == (
        "With TAGSITE_STORAGE_URL, set TAGSITE_PSEUDONYM_KEY, the same on every machine.\n"
    )


def test_a_key_changes_only_by_choice(db, settings, monkeypatch):
    key_checks.check_keys()
    settings.SECRET_KEY = "another"
    with pytest.raises(SystemExit, match="does not match the digest"):
        key_checks.check_keys()
    monkeypatch.setenv("TAGSITE_SECRET_KEY", "another")
    key_checks.check_keys()


def test_one_machine_loads_none_of_the_cluster_libraries():
    script = """
import sys
from django.core.files.storage import default_storage
from django.core.wsgi import get_wsgi_application

get_wsgi_application(), default_storage.exists("a")
import tagsite.urls
print({"boto3", "prometheus_client", "redis", "storages"} & set(sys.modules))
"""
    variables = os.environ | {"DJANGO_SETTINGS_MODULE": "tagsite.settings"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=variables)
        == b"set()\n"
    )


def test_metrics_are_off_by_default(visitor):
    assert visitor.get("/metrics").status_code == 404


def test_hsts_covers_this_host_only():
    output = run_manage("diffsettings", TAGSITE_URL="https://example.org").stdout
    assert re.findall(r"^SECURE_HSTS_\w+", output, re.MULTILINE) == ["SECURE_HSTS_SECONDS"]


def test_the_reference_lists_each_variable_once():
    paths = [*(ROOT / "tagsite").rglob("*.py"), *(ROOT / "recommender").rglob("*.py")]
    code = "".join(path.read_text() for path in paths)
    read = set(re.findall(r'"(TAGSITE_[A-Z_]+|[A-Z_]+_URL)"[,)]', code))
    listed = list_documented_variables()
    assert len(listed) == len(set(listed))
    assert read == {name for name in listed if name in read or name.startswith("TAGSITE_")}
