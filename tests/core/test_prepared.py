import psycopg
import pytest
from django.db import close_old_connections, connection

from tagsite.catalog.models import Resource
from tagsite.core import prepared

pytestmark = pytest.mark.django_db(transaction=True)


def get_backend_pid():
    close_old_connections()  # As at the start of a request.
    return prepared.fetch_rows("SELECT pg_backend_pid()")[0][0]


def test_a_terminated_connection_is_replaced():
    terminated_pid = get_backend_pid()
    with psycopg.connect(connection.connection.info.dsn) as other_connection:
        other_connection.execute("SELECT pg_terminate_backend(%s, 10000)", [terminated_pid])
    assert get_backend_pid() != terminated_pid


def test_a_query_is_planned_once_and_counted(django_assert_num_queries):
    query = "SELECT %(word)s::text || 'drop'"
    with django_assert_num_queries(2):
        results = [prepared.fetch_rows(query, word=word) for word in ("rain", "'; --")]
    assert results == [[("raindrop",)], [("'; --drop",)]]
    plan_counts = prepared.fetch_rows(
        "SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE statement ~ %(text)s",
        text="'drop'",
    )
    assert plan_counts == [(2, 0)]


def test_a_queryset_with_a_literal_value_is_not_compiled():
    with pytest.raises(ValueError, match="not placeholders"):
        prepared.compile_queryset(Resource.objects.filter(title="rain"))
