import pytest
from django.db import connection

pytestmark = pytest.mark.django_db(transaction=True)

PAGES = ["/", "/admin/", "/admin/accounts/user/", "/upload/", "/search/?q=a", "/no-such-page/"]
API = ["/api/v1/tags/?q=a", "/api/v1/resources/"]


def test_every_page_and_the_api_answer_503_without_the_database(superuser, monkeypatch, tmp_path):
    superuser.raise_request_exception = False
    connection.close()
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "HOST", str(tmp_path))  # No server listens there.
        responses = {path: superuser.get(path) for path in [*PAGES, *API]}
        responses["sign in"] = superuser.post("/admin/login/", format="multipart")
    for path, response in responses.items():
        assert response.status_code == 503, path
        assert "The database is unavailable" in response.text, path
    assert {responses[path].json()["errors"][0]["code"] for path in API} == {"unavailable"}
    assert superuser.get("/admin/").status_code == 200
