"""schemathesis against the OpenAPI schema, as each kind of caller."""

import io

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tagsite.apikeys import keys
from tagsite.catalog.models import Key

EXAMPLES = 12
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_schema_is_valid_and_complete():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


@pytest.mark.django_db(transaction=True)
def test_no_request_causes_a_server_error_or_an_undocumented_response(
    collection, weather, superuser
):
    origin, csrf = "https://host.example", "c" * 32

    def create_bearer_headers(kind, **fields):
        headers = {"Authorization": f"Bearer {keys.issue_key(Key(kind=kind, **fields))}"}
        return {"headers": headers | ({"Origin": origin} if kind == "public" else {})}

    cookies = {"sessionid": superuser.cookies["sessionid"].value, "csrftoken": csrf}
    callers = {
        "publicKey": create_bearer_headers("public", collection=collection, origins=[origin]),
        "secretKey": create_bearer_headers("secret", collection=collection),
        "personalKey": create_bearer_headers("personal", account=superuser.account),
        "cookieAuth": {"cookies": cookies, "headers": {"X-CSRFToken": csrf}},
    }
    superuser.save(["rain"])
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application())
    for result in schema.get_all_operations():
        operation = result.ok()
        allowed = [callers[name] for way in operation.definition.raw["security"] for name in way]
        statuses = check_operation(operation, allowed)
        assert statuses - {401, 403}, f"{operation.label} let no request in"


def check_operation(operation, callers):
    statuses = set()

    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(st.one_of(operation.as_strategy(mode) for mode in GenerationMode))
    def send(case):
        for credentials in callers:
            statuses.add(case.call_and_validate(checks=CHECKS, **credentials).status_code)

    send()
    return statuses
