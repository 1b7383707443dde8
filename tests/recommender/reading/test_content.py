import json

import pytest

import recommender
from recommender import Post


@pytest.mark.parametrize(
    "content",
    [
        'id,tags,Description,File\n1,a,"<p>Two\nlines</p>",media/1.wav\n2,b,,/2.wav\n3,c, ,\n',
        '{"id": 1, "tags": ["a"], "description": "<p>Two\\nlines</p>", "file": "media/1.wav"}\n'
        '{"id": 2, "tags": ["b"], "description": null, "file": "/2.wav"}\n{"id": 3, "tags": ["c"]}',
    ],
    ids=["csv", "jsonl"],
)
def test_descriptions_and_paths_are_read(tmp_path, monkeypatch, content):
    (tmp_path / "export").mkdir()
    (tmp_path / "export/posts").write_text(content)
    monkeypatch.chdir(tmp_path)
    assert [(post.description, post.file) for post in recommender.read("export/posts")] == [
        ("<p>Two\nlines</p>", str(tmp_path / "export/media/1.wav")),
        (None, "/2.wav"),
        (None, None),
    ]


def test_a_post_has_the_last_description_of_its_rows(read_posts):
    [post] = read_posts("item,tag,description\n1,a,first\n1,b,second\xa0one\n1,c,\n")
    assert post.description == "second one"


@pytest.mark.parametrize("content", ["id,tag\n1,a\n", "item,tag,description,file\n1,a,,\n"])
def test_absent_content_has_no_column(read_content, content):
    posts = read_content(content).posts
    assert (posts.descriptions, posts.files) == (None, None)


def test_a_file_column_that_is_the_id_or_title_is_a_path_only_if_mapped(read_posts):
    content = "file,tags\n/a.wav,rain\n"
    [post] = read_posts(content)
    assert (post, post.file) == (Post(None, "/a.wav", None, None, ["rain"]), None)
    [post] = read_posts(content, columns={"file": "file"})
    assert (post.resource, post.file) == ("/a.wav", "/a.wav")
    [post] = read_posts("id,file,tags\n1,/a.wav,rain\n", columns={"title": "file"})
    assert (post.title, post.file) == ("/a.wav", None)


@pytest.mark.parametrize(
    ("role", "value", "message"),
    [
        ("description", "x" * 100_001, "the limit is 100,000"),
        ("description", "a\0", "cannot be stored"),
        ("description", {"en": "Rain"}, "array or object"),
        ("file", "https://example.org/a.wav", "is a URL"),
    ],
    ids=["too long", "NUL", "object", "URL"],
)
def test_invalid_content_is_reported_and_its_post_is_kept(read_content, role, value, message):
    result = read_content(json.dumps({"id": 1, "tags": ["a"], role: value}))
    assert [post._asdict() for post in result.posts] == [
        Post(None, "1", None, None, ["a"])._asdict()
    ]
    assert f"Skipped invalid {role} values: 1" in result.summary()
    assert any("on line 1" in line and message in line for line in result.summary())
