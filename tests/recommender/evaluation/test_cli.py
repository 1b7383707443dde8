import os
import re
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import suppress
from html.parser import HTMLParser

import msgspec
import pytest

from recommender import Post
from recommender.evaluation import Report, cli, evaluate

FAST_OPTIONS = ["--folds", "2", "--workers", "1", "--max-cases", "30"]
MARKUP_TAGS = ["<b>x</b>", "[red]x[/blue]", "$\\frac{$", "雨", "#030303", "a&amp;b", "\x9b2j"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


def test_tables_open_with_the_data_and_write_no_file(posts, write_posts, tmp_path, capsys):
    file = write_posts(posts)
    assert cli.main([str(file), "--methods", "rank-p,gw", "--methods", "mp-r", *FAST_OPTIONS]) == 0
    out, err = capsys.readouterr()
    expected = [f"{len(posts)} posts", "Tags per resource", "What each filter", "repeat the tags"]
    expected += ["Precision", "its own training data", "AILD@10", "Peak memory", "seed=0"]
    assert re.search(".*".join(expected), " ".join(out.split()))
    assert err == ""
    assert list(tmp_path.iterdir()) == [file]


def test_json_is_the_whole_report_and_nothing_else(posts, write_posts, capsys):
    file = write_posts(posts)
    cli.main([str(file), "--json", "--methods", "gw", "--experiment", "figure-7", *FAST_OPTIONS])
    assert msgspec.json.decode(capsys.readouterr().out, type=Report) == evaluate(
        file, methods="gw", experiments="figure-7", folds=2, max_cases=30, workers=1
    )


def test_posts_can_replace_a_file(posts, capsys):
    parser = ArgumentParser()
    cli.add_arguments(parser)
    cli.run(vars(parser.parse_args(["--methods", "rank-p", *FAST_OPTIONS])), posts)
    assert "The 30 test posts" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either a FILE"),
        (["missing.csv"], "missing.csv"),
        (["posts.jsonl", "--html", "nowhere/report.html"], "existing directory"),
        (["posts.jsonl", "--html", "posts.jsonl"], "would be overwritten"),
        (["posts.jsonl", "--predictions", "posts.jsonl"], "would be overwritten"),
        (["a.csv", "--test", "posts.jsonl", "--predictions", "posts.jsonl"], "overwritten"),
        (["posts.jsonl", "--html", "out", "--predictions", "out"], "would be overwritten"),
    ],
)
def test_invalid_arguments_print_an_error_and_fail(
    arguments, message, posts, write_posts, monkeypatch, capsys
):
    monkeypatch.chdir(write_posts(posts).parent)
    assert cli.main(arguments) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert message in err


def test_the_page_holds_every_part_and_needs_no_other_file(posts):
    experiments = "short-inputs,figure-8,figure-10"
    report = evaluate(
        posts, methods="gw,mp-r", experiments=experiments, folds=2, max_cases=30, workers=1
    )
    page = Page(report.to_html())
    assert page.elements.count("svg") == page.elements.count("figure") == 13
    assert not {"script", "link", "img"} & set(page.elements)
    ids = [value for name, value in page.attributes if name == "id"]
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert len(ids) == len(set(ids))
    assert links <= {f"#{item}" for item in ids}
    assert f"{report.hide_tags['gw'].f.mean:.3f} " in page.texts


def test_users_text_stays_text(write_posts, tmp_path, capsys):
    posts = [Post("u1", str(index), None, None, ["rain", *MARKUP_TAGS]) for index in range(10)]
    file, html = write_posts(posts, "<i>[bold].jsonl"), tmp_path / "report.html"
    assert cli.main([str(file), "--query", "rain", "--html", str(html)]) == 0
    out, page = capsys.readouterr().out, Page(html.read_text())
    assert all(tag in out and tag in page.texts for tag in MARKUP_TAGS[:-1])
    assert "<i>[bold].jsonl" in out
    assert "\x9b" not in out
    assert not {"b", "i"} & set(page.elements)


def test_on_a_terminal_progress_shows_and_a_fast_run_skips_slow_imports(posts, write_posts):
    script = (
        "import sys; from recommender.evaluation.cli import main; main(sys.argv[1:]);"
        "print({'django', 'numba', 'scipy.stats', 'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    arguments = [write_posts(posts), "--protocol", "last-post", "--methods", "mp-r", "--json"]
    controller, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux raises EIO once the terminal is closed.
            while chunk := os.read(controller, 4096):
                output += chunk
        assert process.stdout.read().endswith(b"}\nset()\n")
    os.close(controller)
    assert b"last-post" in output
    assert b"100%" in output
