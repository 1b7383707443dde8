"""The interface that every method implements."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from math import inf
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, Self

import msgspec

from recommender import serialization
from recommender.embedding import Embedding, File, FileArgument, normalize_file
from recommender.errors import OptionError
from recommender.folksonomy import Folksonomy, Post
from recommender.normalization import MAX_DESCRIPTION_LENGTH, are_tag_keys, make_tag_keys
from recommender.registry import get_method_name

PositiveInt = Annotated[int, msgspec.Meta(ge=1)]
Proportion = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options that every method takes. `min_uses` counts distinct resources."""

    min_uses: PositiveInt = 1
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0


class Suggestion(NamedTuple):
    tag: str
    score: float
    reason: str
    chosen: bool


class Query(NamedTuple):
    """The arguments of `suggest`, with every tag converted to its key."""

    tags: tuple[str, ...]
    title: str | None
    user: str | None
    resource: str | None
    time: float | None
    limit: int | None
    history: tuple[Post, ...] | None  # oldest first
    excluded: frozenset[str]  # the input tags and `exclude`
    description: str | None = None  # at most MAX_DESCRIPTION_LENGTH characters
    file: File | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """A fitted method. It is immutable, so threads may share it.

    Its fields are what `save` writes: arrays, plain values, and dataclasses of those.
    The annotation of `options` tells `recommender.fit` which options the method takes.
    """

    options: Options

    @classmethod
    @abstractmethod
    def fit(cls, posts: Folksonomy, options: Any) -> Self:
        """Fit on `posts`, which are public, already filtered by `min_uses`, and may be empty."""

    @abstractmethod
    def rank(self, query: Query) -> Iterator[Suggestion]:
        """Yield tags outside `query.excluded`, best first, the chosen ones before the rest."""

    def suggest(
        self,
        tags: Iterable[str] = (),
        title: str | None = None,
        user: str | None = None,
        resource: str | None = None,
        time: float | None = None,
        limit: int | None = None,
        history: Iterable[Post] | None = None,
        exclude: Iterable[str] = (),
        description: str | None = None,
        file: FileArgument | None = None,
    ) -> list[Suggestion]:
        """Return the tags that the method chooses or, given `limit`, its top `limit` tags.

        `history` is the user's latest posts, and replaces the model's own record of them.
        `exclude` applies before selection. `tags` are never returned. `file` is the path of an
        image, a video or a recording, or its `Embedding`.
        """
        if limit is not None and limit < 0:
            raise OptionError(f"limit must be zero or more, not {limit}.")
        input_tags = make_tag_keys(tags)
        ranking = self.rank(
            Query(
                tags=input_tags,
                title=title,
                user=None if user is None else str(user),
                resource=None if resource is None else str(resource),
                time=time,
                limit=limit,
                history=None if history is None else _normalize_history(history),
                excluded=frozenset(input_tags + make_tag_keys(exclude)),
                description=description and description[:MAX_DESCRIPTION_LENGTH],
                file=None if file is None else normalize_file(file),
            )
        )
        if limit is None:
            return list(takewhile(attrgetter("chosen"), ranking))
        return list(islice(ranking, limit))

    def find_similar(self, embedding: Embedding, limit: int) -> list[tuple[str, float]]:
        """Return the fitted resources nearest to a file's `embedding`, with their similarities.

        The work is bounded, so the result is approximate. A method that ignores files has none.
        """
        return []

    def search(self, phrase: Embedding, limit: int) -> list[tuple[str, float]]:
        """Return the fitted resources that match the embedding of a `phrase`, best first."""
        return []

    def warm_up(self) -> None:
        """Compile or load all the code that serving needs, so that no request has to."""
        self.suggest(title="title", history=[Post(None, "", None, None, ["not a tag yet"])])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, for `recommender.load`."""
        serialization.write_model(self, get_method_name(type(self)), path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {msgspec.structs.asdict(self.options)}>"


def _normalize_history(history: Iterable[Post]) -> tuple[Post, ...]:
    """Convert the tags to keys, and sort the posts by time, oldest first."""
    posts = list(history)
    # A site passes hundreds of tags with every request, and they are keys already.
    if not are_tag_keys([post.tags for post in posts]):
        posts = [post._replace(tags=make_tag_keys(post.tags)) for post in posts]
    return tuple(sorted(posts, key=lambda post: -inf if post.time is None else post.time))
