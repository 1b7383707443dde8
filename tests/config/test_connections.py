import pytest
from psycopg.conninfo import conninfo_to_dict

from tagsite.config import connections, private_database
from tagsite.config.errors import SetupError


def test_the_broker_gets_every_libpq_parameter_of_database_url(monkeypatch):
    monkeypatch.delenv("CELERY_BROKER_URL")
    monkeypatch.setenv(
        "DATABASE_URL",
        "postgres://u1:a%20b%27c@localhost:6543/tags?sslmode=require&assume_role=owner",
    )
    assert not private_database.is_in_use()
    assert conninfo_to_dict(connections.get_broker().transport_options["conninfo"]) == {
        "host": "localhost",
        "port": "6543",
        "dbname": "tags",
        "user": "u1",
        "password": "a b'c",
        "sslmode": "require",
    }


def test_another_broker_gets_no_database_password(monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://localhost/1")
    url, transport, options = connections.get_broker()
    assert (url, transport) == ("redis://localhost/1", None)
    assert "conninfo" not in options


@pytest.mark.parametrize("url", ["sqlite:///tags.db", "mysql://localhost/tags"])
def test_other_databases_are_refused(monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(SetupError, match="DATABASE_URL must look like postgres://"):
        connections.get_database_settings()
