import io
import json
import zipfile

from tagsite.apikeys import keys
from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH, Key
from tests.support.operators import create_key_client

DESCRIPTION = "<b>Recorded</b> in Lisbon\n=1+1"


def get_result_ids(client, text):
    return [item.pk for item in client.get("/search/", {"q": text}).context["page"].resources]


def test_a_description_is_shown_searched_and_exported(owner, visitor, command):
    resource = owner.save(["rain"], title="Roof", description=DESCRIPTION)
    assert visitor.get("/api/v1/resources/").json()["results"][0]["description"] == DESCRIPTION
    assert "&lt;b&gt;Recorded&lt;/b&gt; in Lisbon" in visitor.get(resource["url"]).text
    assert get_result_ids(visitor, "roof lisb") == [resource["id"]]
    export = command("export_log", "--table", "folksonomy", "--format", "jsonl")[0]
    assert json.loads(export)["description"] == DESCRIPTION
    archive = zipfile.ZipFile(io.BytesIO(b"".join(owner.get("/account/data/").streaming_content)))
    assert json.loads(archive.read("resources.jsonl"))["description"] == DESCRIPTION

    owner.change(resource, title="Attic")
    assert get_result_ids(visitor, "lisbon") == [resource["id"]]
    owner.change(resource, description="")
    assert get_result_ids(visitor, "lisbon") == []


def test_the_description_length_is_limited(owner):
    draft = owner.upload().json()
    assert owner.change(draft, description="界" * MAX_DESCRIPTION_LENGTH).status_code == 200
    [error] = owner.change(draft, description="x" * (MAX_DESCRIPTION_LENGTH + 1)).json()["errors"]
    assert (error["field"], error["code"]) == ("description", "max_length")


def test_an_external_resource_keeps_its_description_until_it_is_replaced(collection):
    client, url = (
        create_key_client(keys.issue_key(Key(kind="secret", collection=collection))),
        "/api/v1/external/resources/",
    )
    client.put(url, {"external_id": "a", "description": DESCRIPTION})
    assert (
        client.put(url, {"external_id": "a", "tags": ["rain"]}).json()["description"] == DESCRIPTION
    )
