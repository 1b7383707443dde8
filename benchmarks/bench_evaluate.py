"""The whole `evaluate` process, from file to report, on synthetic data of the papers' sizes."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.measure import report
from recommender import Folksonomy
from recommender.datasets import synthetic

LASTFM_SIZE = {
    "posts": 73_000, "users": 1_892, "resources": 12_522, "tags": 9_742, "assignments": 186_472,
}  # fmt: skip
LARGE_SIZE = {
    "posts": 1_470_000, "users": 16_000, "resources": 930_000, "tags": 184_000,
    "assignments": 4_100_000,
}  # fmt: skip
BASELINE = "mp-ur"


def write_posts(path: Path, posts: Folksonomy) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(post._asdict()) + b"\n" for post in posts)


def run_evaluate(path: Path, *arguments: str) -> tuple[float, dict[str, Any]]:
    """Return the CPU seconds of the command and its workers, and its report."""
    command = [sys.executable, "manage.py", "evaluate", str(path), "--json", *arguments]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, json.loads(output)


def measure_last_post(path: Path, size_label: str, methods: list[str]) -> None:
    cpu_seconds = {}
    for method in BASELINE, *methods:
        cpu_seconds[method], results = run_evaluate(
            path, "--protocol", "last-post", "--methods", method
        )
        label = f"last-post, {size_label}, {method}"
        report(label, cpu_seconds[method], "s of CPU")
        if method != BASELINE:
            report(f"{label}, against {BASELINE}", cpu_seconds[method] / cpu_seconds[BASELINE], "×")
        if megabytes := results["last_post"]["results"][0]["peak_megabytes"]:
            report(f"{label}, peak above the posts", megabytes, "MB")


def measure_hide_tags(path: Path) -> None:
    label = "hide-tags, the paper's size, fourteen methods"
    paper_seconds, _ = run_evaluate(path, "--methods", "cooccurrence", "--paper")
    default_seconds, _ = run_evaluate(path, "--methods", "cooccurrence")
    report(f"{label}, --paper", paper_seconds, "s of CPU")
    report(f"{label}, tuned, against --paper", default_seconds / paper_seconds, "×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        posts_path = Path(directory, "posts.jsonl")
        write_posts(posts_path, synthetic.generate(**LASTFM_SIZE))
        fast_methods = ["mp-r", "cf", "girptm", "bll-ac", "bll-ac-mpr"]
        measure_last_post(
            posts_path, "Last.fm's size", [*fast_methods, "folkrank", "3lt-mpr", "lda", "pitf"]
        )
        write_posts(posts_path, synthetic.generate_paper_sized())
        measure_hide_tags(posts_path)
        write_posts(posts_path, synthetic.generate(**LARGE_SIZE))
        measure_last_post(posts_path, "1.4 million posts", ["girptm", "bll-ac-mpr"])
