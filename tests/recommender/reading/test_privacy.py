import json

import pytest

from recommender import ReadError


def make_csv(column, values):
    return f"id,tag,{column}\n" + "".join(f"{n},x,{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("column", "public", "private"),
    [("visibility", "Public", "private"), ("is_private", "", "TRUE"), ("public", "1", "0")],
)
def test_one_private_row_makes_its_resource_private(read_content, column, public, private):
    rows = f"user,item,tag,{column}\nu1,a,x,{public}\nu1,b,x,{public}\n,,,\nu2,a,,{private}\n"
    assert read_content(rows).posts.private.tolist() == [True, False]


@pytest.mark.parametrize("value", ["secret", "", "true"])
def test_an_unknown_visibility_never_leaves_a_resource_public(read_content, value):
    rows = f"id,tag,visibility\n1,x,public\n1,y,{value}\n"
    with pytest.raises(ReadError, match="line 3: The visibility"):
        read_content(rows)
    assert read_content(rows, skip_bad_rows=True).posts.private.tolist() == [True]


@pytest.mark.parametrize("column", ["status", "Status", "post_status"])
def test_only_a_published_status_is_public(read_content, column):
    statuses = ["private", "Draft", "pending", "trash", "future", "publish"]
    assert read_content(make_csv(column, statuses)).posts.private.tolist() == [True] * 5 + [False]


def test_every_privacy_column_is_read(read_content):
    rows = ["public,publish,no,no", "public,draft,no,no", "public,publish,no,yes"]
    content = make_csv("visibility,status,hidden,draft", rows)
    assert read_content(content).posts.private.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("status", ["publish", "entwurf"]),
        ("status", ["1", "0"]),
        ("state", ["live", "private"]),
        ("Sichtbarkeit", ["Private"]),
        ("privat", ["ja", "nein"]),
        ("published", ["true", "false"]),
        ("isConfidential", ["", "x"]),
        ("privacy_level", ["0", "2"]),
        ("shared_with", ["everyone", "only me"]),
        ("deleted_at", ["", "2024-01-15"]),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_a_column_that_may_mean_privacy_must_be_mapped_or_ignored(
    read_content, column, values, as_json
):
    records = (json.dumps({"id": n, "tag": "x", column: value}) for n, value in enumerate(values))
    content = "\n".join(records) if as_json else make_csv(column, values)
    with pytest.raises(ReadError, match=f"--ignore-column {column}"):
        read_content(content)
    posts = read_content(content, ignore_columns=[column]).posts
    assert posts.private.tolist() == [False] * len(values)


def test_a_suspected_column_can_be_mapped(read_content):
    content = make_csv("published", ["true", "false"])
    with pytest.raises(ReadError, match="--column public=NAME"):
        read_content(content, skip_bad_rows=True)
    posts = read_content(content, columns={"public": "published"}).posts
    assert posts.private.tolist() == [False, True]


def test_mapping_or_ignoring_one_column_does_not_hide_another(read_content):
    content = make_csv("status,level", ["draft,public"])
    with pytest.raises(ReadError, match="'status'"):
        read_content(content, columns={"visibility": "level"})
    assert read_content(content, ignore_columns=["level"]).posts.private.tolist() == [True]


def test_an_unfilled_privacy_role_ignores_its_default_columns(read_content):
    posts = read_content(make_csv("visibility", ["private"]), columns={"visibility": ""}).posts
    assert posts.private.tolist() == [False]


def test_a_suspected_key_on_the_last_json_line_is_detected(read_content):
    records = [{"id": n, "tags": ["x"]} for n in range(9000)]
    records[-1]["confidential"] = True
    with pytest.raises(ReadError, match="'confidential'"):
        read_content("\n".join(map(json.dumps, records)))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("published", ["2024-01-15"]),
        ("publisher", ["Penguin"]),
        ("public_url", ["https://example.org/a"]),
        ("FilePermissions", ["-rw-r--r--"]),
        ("state", ["Ohio"]),
        ("category", ["family", "friends"]),
        ("is_deleted", ["false"]),
        ("confidential", [""]),
    ],
)
def test_ordinary_columns_are_not_suspected(read_content, column, values):
    assert not read_content(make_csv(column, values)).posts.private.any()
