"""Loading the posts to evaluate, and summarising them for the report."""

import hashlib
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from recommender.evaluation.results import DataSummary
from recommender.evaluation.settings import UnsuitableDataError
from recommender.evaluation.workers import ProgressCallback
from recommender.folksonomy import Folksonomy, Post
from recommender.reading import ReadOptions, read_file
from recommender.structures import Bools, find_distinct_pairs

Source = str | os.PathLike[str] | Folksonomy | Iterable[Post]


class Dataset(NamedTuple):
    posts: Folksonomy
    is_test: Bools | None  # for each post, if the caller gave the test posts
    summary: DataSummary


class _LoadedSource(NamedTuple):
    posts: Folksonomy
    file_name: str | None = None
    sha256: str | None = None
    reading: tuple[str, ...] = ()


def load_dataset(
    source: Source, test_source: Source | None, options: ReadOptions, progress: ProgressCallback
) -> Dataset:
    """Return the public posts of `source`, followed by those of `test_source`."""
    main = _load_source(source, "posts", options, progress)
    test = (
        None if test_source is None else _load_source(test_source, "test posts", options, progress)
    )
    posts, is_test, reading = main.posts, None, list(main.reading)
    if test is not None:
        posts = Folksonomy.from_posts([*main.posts, *test.posts])
        is_test = np.arange(len(posts)) >= len(main.posts)
        reading += [f"Test file: {line}" for line in test.reading]
    summary = replace(
        summarize_posts(posts),
        source=main.file_name,
        file_sha256=main.sha256,
        reading=reading,
        read_options=msgspec.json.decode(msgspec.json.encode(options)) if reading else None,
        test_source=test and test.file_name,
        test_file_sha256=test and test.sha256,
    )
    return Dataset(posts, is_test, summary)


def summarize_posts(posts: Folksonomy) -> DataSummary:
    resources, _ = find_distinct_pairs(posts.resource_ids.repeat(posts.sizes), posts.tag_ids)
    histogram = np.bincount(np.bincount(resources)).tolist()
    return DataSummary(
        source=None,
        reading=[],
        read_options=None,
        file_sha256=None,
        posts_sha256=_hash_posts(posts),
        users=len(posts.users),
        resources=len(posts.resources),
        tags=len(posts.tags),
        posts=len(posts),
        assignments=len(posts.tag_ids),
        timed_posts=int(np.count_nonzero(~np.isnan(posts.times))),
        posts_per_resource=len(posts) / len(posts.resources),
        tags_per_resource={tag_count: count for tag_count, count in enumerate(histogram) if count},
    )


def _load_source(
    source: Source, noun: str, options: ReadOptions, progress: ProgressCallback
) -> _LoadedSource:
    if isinstance(source, str | os.PathLike):
        result = read_file(source, options, partial(progress, f"reading {noun}"))
        file_name = os.fsencode(Path(source).name).decode(errors="replace")
        loaded = _LoadedSource(result.posts, file_name, result.sha256, tuple(result.summary()))
    elif isinstance(source, Folksonomy):
        loaded = _LoadedSource(source)
    else:
        loaded = _LoadedSource(Folksonomy.from_posts(source))
    posts = loaded.posts.drop_private()
    if not len(posts):
        raise UnsuitableDataError(f"There are no public {noun} to evaluate.")
    return loaded._replace(posts=posts)


def _hash_posts(posts: Folksonomy) -> str:
    """File paths are left out, because they differ between machines."""
    columns = [posts.users, posts.resources, posts.tags, posts.titles]
    if posts.descriptions:
        columns.append(posts.descriptions)
    digest = hashlib.sha256(msgspec.msgpack.encode([list(column) for column in columns]))
    for ids in posts.user_ids, posts.resource_ids, posts.offsets, posts.tag_ids:
        digest.update(ids.astype("<i8").data)
    digest.update(np.nan_to_num(posts.times, nan=-np.inf).astype("<f8").data)
    return digest.hexdigest()
