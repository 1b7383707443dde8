"""The docs' Python samples run, and their links resolve."""

import re

import pytest
from django.utils.text import slugify

import recommender
from tests.support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# The other pages' samples need a package, an export or a site, and are tested beside those.
ENGINE_PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("blend", "evaluation", "files", "moderation", "python")),
]


def extract_samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            broken_links.append(link)
        elif anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            if anchor not in map(slugify, headings):
                broken_links.append(link)
    assert not broken_links


@pytest.mark.parametrize("page", ENGINE_PAGES)
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"u{index % 20},r{index},rain storm wind roof{index % 3} night{index % 2}\n"
        for index in range(120)
    ]
    for name, id_column in {"tags": "resource", "posts": "resource", "sounds": "nr"}.items():
        (tmp_path / f"{name}.csv").write_text(f"user,{id_column},tags\n{''.join(rows)}")
    samples = extract_samples(ROOT / page)
    assert samples
    namespace = {"recommender": recommender, "latest_posts": []}
    for sample in samples:
        exec(sample, namespace)
