import csv
import hashlib
import io
import json
import re
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone
from hypothesis import given as for_all
from hypothesis import strategies

import recommender
from tagsite.catalog import services, tag_counts
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Post, Resource, Tag
from tagsite.research.exports import catalog_rows, columns, exporter, formats
from tagsite.research.exports.columns import Column
from tagsite.research.exports.privacy import get_pseudonym
from tagsite.research.exports.tables import TABLES
from tagsite.research.models import Export, Outcome, Tagging
from tagsite.suggestions import training_data
from tests.support.fixtures import Person
from tests.support.programs import ROOT

API = "/api/v1/exports/"
AWKWARD_TAGS = ["007", "null", "=1+1", "-12dB", "'tis", 'a "b", c']


def download(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def download_archive(researcher, **filters):
    archive = ZipFile(io.BytesIO(download(researcher.get(API, {"table": "all", **filters}))))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def merge_tags(source, into):
    target = Tag.objects.get(key=into)
    Tag.objects.filter(key=source).update(alias_of=target, aliased_at=timezone.now())
    tag_counts.recount_uses([target.pk])


def test_awkward_tags_are_exact_in_json_and_inert_in_csv(
    owner, given, rebuild, open_form, export_rows, command
):
    given(["rain", *AWKWARD_TAGS], ["rain", *AWKWARD_TAGS])
    rebuild()
    open_form(owner).request_suggestions("rain")
    assert {row["tag"] for row in export_rows()} == set(AWKWARD_TAGS)
    cells = {row["tag"] for row in csv.DictReader(io.StringIO(command("export_log")[0]))}
    assert cells == {"007", "null", "'=1+1", "'-12dB", "''tis", 'a "b", c'}


@for_all(
    strategies.lists(strategies.text(strategies.characters(codec="utf-8")), min_size=4, max_size=4)
)
def test_any_text_survives_both_formats(cells):
    columns = [Column(name, "text", "") for name in "abcd"]
    groups = [formats.RowGroup(cells[:2], [cells[2:]]), formats.RowGroup(cells[:2], [])]
    _, row = csv.reader(io.StringIO(b"".join(formats.stream_csv(columns, groups)).decode(), ""))
    assert [cell.removeprefix("'") for cell in row] == cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in row)
    assert list(json.loads(b"".join(formats.stream_json_lines(columns, groups))).values()) == cells


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_formula_after_another_delimiter_is_quoted(delimiter):
    groups = [formats.RowGroup(["a"], [[f"b{delimiter}=1+1"]])]
    content = b"".join(formats.stream_csv([Column(name, "text", "") for name in "xy"], groups))
    assert content.decode() == f'x,y\r\na,"b{delimiter}=1+1"\r\n'


def test_nothing_private_is_in_any_export(researcher, tag_upload, open_form, collection):
    person = Person("someone", email="someone@example.org", has_research_consent=True)
    private = tag_upload(person, "project-x", title="secret plans", private=True)
    taken_down, deleted = tag_upload(person, "project-y"), tag_upload(person, "project-z")
    services.take_down_resource(Resource.objects.get(pk=taken_down.resource["id"]))
    person.delete(f"/api/v1/resources/{deleted.resource['id']}/")
    draft = open_form(person)
    draft.request_suggestions("rain", "project-x", keywords=["project-k"], rejected=["project-r"])
    draft.send_event("accept", "project-k")
    draft.send_event("typed", "project-t")
    draft.send_event("undo", "drum", list=None)
    draft.send_event("removed", "kick")
    public = tag_upload(person)
    public.send_event("typed", "project-w")

    files = download_archive(researcher)
    assert not re.search(r"project|secret|someone|\bu0\b|\br0\b", "".join(files.values()))
    log = "".join(
        files[f"{table}.csv"] for table in ("shown", "tags", "taggings", "lists", "events")
    )
    assert [each.id in log for each in (private, taken_down, deleted)] == [False] * 3
    assert draft.id in log
    assert not re.search("drum|kick", log)
    assert json.loads(files["manifest.json"])["taggings_left_out"]["private"] == 3


@pytest.mark.parametrize(
    "unpublish",
    [
        lambda: Outcome.objects.update(is_confirmed=False),
        lambda: Tagging.objects.update(client="extension"),
    ],
    ids=["unconfirmed", "extension"],
)
def test_entered_tags_are_tokens_unless_saved_in_public(owner, tag_upload, export_rows, unpublish):
    tag_upload(owner)
    unpublish()
    assert [tag[:7] for tag in export_rows("taggings")[0]["tags"]] == ["hidden:", "hidden:"]


def test_a_merge_changes_no_exported_row(owner, researcher, tag_upload):
    owner.save(["project-x"], private=True)
    tag_upload(owner).send_event("typed", "project-x")
    before = download_archive(researcher)
    merge_tags("thunder", "storm")
    merge_tags("project-x", "storm")
    after = download_archive(researcher)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"merges.csv", "folksonomy.csv", "manifest.json"}
    assert [row[1:3] for row in csv.reader(after["merges.csv"].splitlines()[1:])] == [
        ["thunder", "storm"]
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_the_folksonomy_reads_back_as_the_models_see_it(
    owner, given, collection, command, tmp_path, suffix
):
    given(AWKWARD_TAGS, ["car", "auto"], ["auto", "spam"], ["spam"])
    owner.save(["rain"])
    owner.save(["project-x"], private=True)
    merge_tags("auto", "car")
    Tag.objects.filter(key="spam").update(state="blocked")
    command("export_log", tmp_path / f"posts.{suffix}", "--table", "folksonomy")
    exported_posts, training_posts = (
        recommender.read(tmp_path / f"posts.{suffix}"),
        training_data.load_public_posts(collection.pk),
    )
    assert [(p.title, p.tags) for p in exported_posts] == [
        (p.title, p.tags) for p in training_posts
    ]
    assert exported_posts.times == pytest.approx(training_posts.times)
    assert all(
        re.fullmatch("[ui][0-9a-f]{16}", name)
        for name in [*exported_posts.users, *exported_posts.resources]
    )


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_the_folksonomy_equals_a_plain_export_post_by_post(
    owner, collection, command, monkeypatch, suffix
):
    monkeypatch.setattr(catalog_rows, "BATCH_SIZE", 2)
    times = [None, -5, 1.5e9 + 0.25, 0, 1e9]
    tag_lists = [AWKWARD_TAGS, ["car", "auto"], ["spam"], ["auto", "spam", "red"], ["red", "car"]]
    posts = [
        recommender.Post(f"u{n % 2}" if n else None, f"r{n % 4}", time, "=A,1" * (n % 2), tags)
        for n, (time, tags) in enumerate(zip(times, tag_lists, strict=True))
    ]
    importer.import_posts(collection, recommender.Folksonomy.from_posts(posts), source_name="posts")
    owner.save(["Rain", "roof"])
    owner.save(["project-x"], private=True)
    merge_tags("auto", "car")
    Tag.objects.filter(key="spam").update(state="blocked")
    Assignment.objects.filter(tag__key="roof").update(origin="proposed")

    rows = []
    for post in Post.objects.filter(resource__is_public=True).order_by("pk"):
        assignments = post.assignments.exclude(origin="proposed").order_by("position")
        tags = dict.fromkeys(each.tag.canonical for each in assignments)
        if names := [tag.name for tag in tags if tag.state != "blocked"]:
            has_user = post.tagger.account or post.tagger.external_id
            user = get_pseudonym("user", post.tagger_id) if has_user else None
            item, title = get_pseudonym("item", post.resource_id), post.resource.title or None
            rows.append(formats.RowGroup((), [(user, item, post.time, title, names, None)]))
    expected = b"".join(formats.FORMATS[suffix].stream(columns.POST, rows)).decode()
    assert len(rows) == 5
    assert command("export_log", "--table", "folksonomy", "--format", suffix)[0] == expected


def test_filters_select_taggings(owner, superuser, tag_upload, create_experiment, export_rows):
    old, by_staff = tag_upload(owner), tag_upload(superuser)
    Tagging.objects.filter(pk=old.id).update(started_at=datetime(2020, 5, 1, 23, 59, tzinfo=UTC))
    create_experiment("rank-p", "rank-p")
    enrolled = tag_upload(owner)

    def export_ids(*options):
        return [row["tagging"] for row in export_rows("taggings", *options)]

    assert export_ids("--collection", "default") == [old.id, by_staff.id, enrolled.id]
    assert export_ids("--since", "2020-05-01", "--until", "2020-05-01") == [old.id]
    assert export_ids("--since", "2020-05-02", "--staff", "exclude") == [enrolled.id]
    assert export_ids("--experiment", "study") == [enrolled.id]


def test_a_bad_filter_is_named_and_overwrites_nothing(researcher, command, tmp_path):
    (path := tmp_path / "log.csv").write_text("earlier")
    with pytest.raises(CommandError, match="--since: Write a date"):
        command("export_log", path, "--since", "01/02/2026")
    assert path.read_text() == "earlier"
    for field in ("experiment", "format", "from"):
        assert researcher.get(API, {field: "x"}).json()["errors"][0]["field"] == field
    assert not Export.objects.exists()


def test_admin_api_and_command_agree_and_are_recorded(owner, researcher, tag_upload, command):
    tag_upload(owner)
    response = researcher.get(API, headers={"Accept": "text/csv"})
    manifest_url = re.fullmatch("<(.*)>.*", response["Link"])[1]
    assert researcher.get(manifest_url).status_code == 404
    content = download(response)
    posted = researcher.post("/admin/research/export/add/", {"table": "shown"}, format="multipart")
    assert download(posted) == content == command("export_log")[0].encode()

    file = researcher.get(manifest_url).json()["files"]["shown.csv"]
    assert (file["rows"], file["sha256"]) == (4, hashlib.sha256(content).hexdigest())
    recorded = Export.objects.order_by("pk").values_list("channel", "account__username")
    assert list(recorded) == [("api", "researcher"), ("admin", "researcher"), ("command", None)]


@pytest.mark.django_db(transaction=True)
def test_a_download_that_is_interrupted_keeps_its_audit_record(
    owner, researcher, tag_upload, monkeypatch
):
    monkeypatch.setattr(exporter, "CHUNK_BYTES", 500)
    tag_upload(owner)
    response = researcher.get(API)
    assert b"thunder" in next(response.streaming_content)
    response.close()
    assert not connection.in_atomic_block
    assert Export.objects.get().manifest is None


def test_only_researchers_export(visitor, owner):
    staff = Person("staff", is_staff=True)
    assert {person.get(API).status_code for person in (visitor, owner, staff)} <= {401, 403}
    for page in ("export/add/", "dailyrollup/"):
        assert staff.get(f"/admin/research/{page}").status_code == 403


def test_the_dictionary_and_the_manual_cover_every_column(researcher):
    files = download_archive(researcher)
    described = [(row[0], row[1]) for row in csv.reader(files["dictionary.csv"].splitlines()[1:])]
    headers = [(t, name) for t in TABLES for name in files[f"{t}.csv"].splitlines()[0].split(",")]
    assert described == headers
    manual = (ROOT / "docs/log.md").read_text()
    common_line = re.search("The first three tables start with.*", manual)[0]
    for name in TABLES.keys() - {"dictionary"}:
        table_line = re.search(rf"(?m)^\| `{name}` \|(.*)", manual)[1]
        text = common_line * (name in ("shown", "tags", "taggings")) + table_line.split("|")[1]
        assert re.findall(r"`(\w+)`", text) == [column.name for column in TABLES[name].columns]
