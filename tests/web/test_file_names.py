"""Only the owner gets the name that a file was uploaded with."""

import pytest

from tests.support.derivation import derive_pending_uploads


@pytest.mark.parametrize(
    ("name", "title", "expected"),
    [
        ("secret.wav", "Rain", "Rain.wav"),
        ("secret.WAV", "Rain.wav", "Rain.WAV"),
        ("secret.tar.gz", "Rain", "Rain.tar.gz"),
        ("take.secret", "Rain", "Rain"),
        ("secret", "Rain", "Rain"),
        ("secret.wav", "", "{id}.wav"),
    ],
)
def test_others_get_the_title_as_the_file_name(owner, outsider, superuser, name, title, expected):
    resource = owner.save(["rain"], name, title=title)
    derive_pending_uploads()
    api_url = f"/api/v1/resources/{resource['id']}/"
    for client, expected_name in (owner, name), (outsider, expected.format(**resource)):
        assert client.get(api_url).json()["file"]["name"] == expected_name
        assert f'"{expected_name}"' in client.head(resource["file"]["url"])["Content-Disposition"]
    for url in "/", resource["url"], "/api/v1/resources/":
        assert "secret" not in outsider.get(url).text
    assert outsider.get("/api/v1/resources/", {"q": "secret"}).json()["results"] == []
    assert "secret" not in superuser.get(f"/admin/catalog/resource/{resource['id']}/change/").text
