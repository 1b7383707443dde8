"""Reading synthetic files, against a plain loop over the standard library's parsers."""

import csv
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

import recommender
from benchmarks.measure import report
from recommender import Folksonomy, Post
from recommender.datasets import synthetic
from tests.support.export_samples import EXPORTS, SamplePost

EXPORT_POST_COUNT = 5000


def write_json_lines(posts: Folksonomy, path: Path) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(post._asdict()) + "\n" for post in posts)


def write_post_rows(posts: Folksonomy, path: Path) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(Post._fields)
        csv.writer(file).writerows((*post[:4], ",".join(post.tags)) for post in posts)


def write_tag_rows(posts: Folksonomy, path: Path) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerow((*Post._fields[:4], "tag"))
        csv.writer(file).writerows((*post[:4], tag) for post in posts for tag in post.tags)


def read_without_validation(path: Path) -> Folksonomy:
    """The baseline: the same posts, read with the standard library and not validated."""
    posts: dict[tuple[str, str], Post] = {}
    with path.open(newline="") as file:
        rows: Iterator[dict] = (
            map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file)
        )
        for row in rows:
            tags = [row["tag"]] if "tag" in row else row["tags"]
            post = Post(row["user"], row["resource"], float(row["time"]), row["title"], [])
            posts.setdefault(post[:2], post).tags.extend(
                tags.split(",") if isinstance(tags, str) else tags
            )
    return Folksonomy.from_posts(posts.values())


def measure_cost(read: Callable[[Path], Folksonomy], path: Path) -> tuple[float, float]:
    """Return the CPU seconds of `read(path)`, and the peak memory of this process in MB."""
    start_time = time.process_time()
    read(path)
    return time.process_time() - start_time, getrusage(RUSAGE_SELF).ru_maxrss / 1024


def run_in_subprocess(function: Callable, *arguments: object) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


WRITERS = {
    "posts.jsonl": write_json_lines,
    "posts.csv": write_post_rows,
    "tags.csv": write_tag_rows,
}


def write_files(times: int, directory: Path) -> None:
    posts = synthetic.generate_paper_sized(times)
    for name, write in WRITERS.items():
        write(posts, directory / name)


def measure(times: int) -> None:
    with TemporaryDirectory() as directory:
        # A child's peak memory starts from its parent's, so this process stays small.
        run_in_subprocess(write_files, times, Path(directory))
        for name in WRITERS:
            seconds, megabytes = run_in_subprocess(
                measure_cost, recommender.read, Path(directory, name)
            )
            report(f"{times}× read {name}", seconds, "s")
            report(f"{times}× read {name}, peak memory", megabytes, "MB")
            if times == 1:
                baseline_seconds, _ = run_in_subprocess(
                    measure_cost, read_without_validation, Path(directory, name)
                )
                report(
                    f"{times}× read {name}, against a plain loop", seconds / baseline_seconds, "×"
                )


def write_export(name: str, post_count: int, path: Path) -> None:
    posts = [
        SamplePost(
            user=f"u{index % 500}",
            resource=str(index),
            time=1.7e9 + index,
            title=f"Recording {index}",
            tags=[f"tag{index * factor % 2003}" for factor in (1, 7, 31, 101)],
            description=f"Synthetic description {index}. " * 4,
            private=index % 10 == 0,
        )
        for index in range(post_count)
    ]
    path.write_bytes(EXPORTS[name][0](posts))


def measure_export_cost(warm_up_path: Path, path: Path) -> tuple[float, float]:
    """Return the CPU seconds of reading `path`, and the MB that it adds to the peak memory."""
    recommender.read(warm_up_path)
    # Unlike `ru_maxrss`, Linux's VmHWM does not start from the parent's peak.
    start_megabytes = get_peak_megabytes()
    seconds, _ = measure_cost(recommender.read, path)
    return seconds, get_peak_megabytes() - start_megabytes


def get_peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure_export_growth(name: str) -> None:
    """Report the cost at ten times the posts, per byte of the file. 1 is linear growth."""
    with TemporaryDirectory() as directory:
        warm_up, small, large = (Path(directory, size) for size in ("warm-up", "small", "large"))
        for path, count in (
            (warm_up, 10),
            (small, EXPORT_POST_COUNT),
            (large, 10 * EXPORT_POST_COUNT),
        ):
            write_export(name, count, path)
        size_ratio = large.stat().st_size / small.stat().st_size
        costs = (run_in_subprocess(measure_export_cost, warm_up, path) for path in (small, large))
        for label, small_cost, large_cost in zip(("time", "memory"), *costs, strict=True):
            ratio = large_cost / small_cost / size_ratio
            report(f"10× read {name}, growth of {label} against that of the file", ratio, "×")


if __name__ == "__main__":
    measure(1)
    measure(10)
    for export_name in EXPORTS:
        measure_export_growth(export_name)
