"""The data model: a `Post`, and a `Folksonomy` that stores many posts as columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from recommender.embedding import File, FileArgument, normalize_file
from recommender.normalization import make_tag_keys
from recommender.structures import UNKNOWN, Bools, Floats, Ints, compute_offsets, gather_row_indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TextColumn = Sequence[str | None]


class _PostTuple(NamedTuple):
    user: str | None
    resource: str
    time: float | None
    title: str | None
    tags: Sequence[str]


class Post(_PostTuple):
    """One user's tags on one resource. `time` is in Unix seconds.

    A post is a tuple of five values. `description` (plain text or HTML) and `file` (a path or
    an `Embedding`) are attributes outside the tuple, as in `os.stat_result`: unpacking and `==`
    ignore them.
    """

    description: str | None = None
    file: File | None = None

    def __new__(
        cls,
        user: str | None,
        resource: str,
        time: float | None,
        title: str | None,
        tags: Sequence[str],
        *,
        description: str | None = None,
        file: FileArgument | None = None,
    ) -> Self:
        post = tuple.__new__(cls, (user, resource, time, title, tags))
        # The instance dictionary is allocated on first use, so only a post with content has one.
        if description is not None:
            vars(post)["description"] = description
        if file is not None:
            vars(post)["file"] = normalize_file(file)
        return post

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Post is immutable. Use post._replace({name}=...).")

    def __repr__(self) -> str:
        return f"Post({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"

    def _asdict(self) -> dict[str, Any]:
        """Return the five values by name, plus `description` and `file` if they are set."""
        return super()._asdict() | vars(self)

    def _replace(self, /, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    __replace__ = _replace


@dataclass(frozen=True, eq=False, repr=False)
class Folksonomy:
    """Posts in file order. Every listed user, resource and tag occurs in at least one post.

    Post i has `tag_ids[offsets[i]:offsets[i + 1]]`: one or more distinct tags, in input order.
    """

    users: Sequence[str]
    resources: Sequence[str]
    tags: Sequence[str]
    user_ids: Ints  # UNKNOWN where a post has no user
    resource_ids: Ints
    times: Floats  # NaN where a post has no time
    titles: TextColumn
    private: Bools
    offsets: Ints
    tag_ids: Ints
    descriptions: TextColumn | None = None  # None if no post has a description
    files: Sequence[File | None] | None = None  # None if no post has a file

    @classmethod
    def from_posts(cls, posts: Iterable[Post]) -> Self:
        """Convert tags to keys, drop the posts without tags, and mark all the others public."""
        keyed = [(post, keys) for post in posts if (keys := make_tag_keys(post.tags))]
        users, user_ids = factorize_strings(post.user for post, _ in keyed)
        resources, resource_ids = factorize_strings(post.resource for post, _ in keyed)
        tags, tag_ids = factorize_strings(key for _, keys in keyed for key in keys)
        return cls(
            users=users,
            resources=resources,
            tags=tags,
            user_ids=user_ids,
            resource_ids=resource_ids,
            times=np.array([post.time for post, _ in keyed], np.float64),
            titles=[post.title for post, _ in keyed],
            private=np.zeros(len(keyed), np.bool_),
            offsets=compute_offsets(np.array([len(keys) for _, keys in keyed], np.int64)),
            tag_ids=tag_ids,
            descriptions=make_optional_column(post.description for post, _ in keyed),
            files=make_optional_column(post.file for post, _ in keyed),
        )

    def __len__(self) -> int:
        return len(self.resource_ids)

    def __iter__(self) -> Iterator[Post]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Post:
        index = range(len(self))[index]
        user_id, time = self.user_ids[index], float(self.times[index])
        tag_ids = self.tag_ids[self.offsets[index] : self.offsets[index + 1]]
        return Post(
            None if user_id == UNKNOWN else self.users[user_id],
            self.resources[self.resource_ids[index]],
            None if isnan(time) else int(time) if time.is_integer() else time,
            self.titles[index],
            [self.tags[tag_id] for tag_id in tag_ids.tolist()],
            description=self.descriptions[index] if self.descriptions else None,
            file=self.files[index] if self.files else None,
        )

    def __repr__(self) -> str:
        return (
            f"<Folksonomy: {len(self):,} posts, {len(self.users):,} users, "
            f"{len(self.resources):,} resources, {len(self.tags):,} tags>"
        )

    @property
    def sizes(self) -> Ints:
        """The number of tags in each post."""
        return np.diff(self.offsets)

    def build_resource_tag_matrix(self) -> csr_array:
        """Return the binary resource-by-tag matrix, which is the union over all users' posts."""
        from scipy.sparse import csr_array

        coordinates = np.repeat(self.resource_ids, self.sizes), self.tag_ids
        shape = len(self.resources), len(self.tags)
        return csr_array((np.ones(len(self.tag_ids), np.bool_), coordinates), shape=shape)

    def count_uses(self) -> Ints:
        """Return the number of distinct resources that have each tag."""
        has_shared_resources = len(self.resources) < len(self)
        tag_ids = self.build_resource_tag_matrix().indices if has_shared_resources else self.tag_ids
        return np.bincount(tag_ids, minlength=len(self.tags))

    def take(self, selection: Ints | Bools) -> Self:
        """Return the posts that an index array or a boolean mask selects, in that order."""
        indices = np.arange(len(self))[selection]
        index_list = indices.tolist()
        assignment_indices, sizes = gather_row_indices(self.offsets, indices)
        users, user_ids = _drop_unused(self.users, self.user_ids[indices])
        resources, resource_ids = _drop_unused(self.resources, self.resource_ids[indices])
        tags, tag_ids = _drop_unused(self.tags, self.tag_ids[assignment_indices])
        return replace(
            self,
            users=users,
            resources=resources,
            tags=tags,
            user_ids=user_ids,
            resource_ids=resource_ids,
            times=self.times[indices],
            titles=[self.titles[index] for index in index_list],
            private=self.private[indices],
            offsets=compute_offsets(sizes),
            tag_ids=tag_ids,
            descriptions=_take_optional_column(self.descriptions, index_list),
            files=_take_optional_column(self.files, index_list),
        )

    def filter_tags(self, tag_mask: Bools) -> Self:
        """Keep the tags that `tag_mask` selects, and drop the posts that then have none."""
        if tag_mask.all():
            return self
        assignment_mask = tag_mask[self.tag_ids]
        offsets = compute_offsets(assignment_mask)[self.offsets]
        filtered = replace(self, offsets=offsets, tag_ids=self.tag_ids[assignment_mask])
        return filtered.take(filtered.sizes > 0)

    def drop_rare_tags(self, min_uses: int) -> Self:
        return self if min_uses <= 1 else self.filter_tags(self.count_uses() >= min_uses)

    def sort_tags(self) -> Self:
        """Return the same posts, with tag ids assigned in order of name."""
        order = sorted(range(len(self.tags)), key=self.tags.__getitem__)
        new_ids = np.argsort(order).astype(np.int32)
        return replace(self, tags=[self.tags[tag] for tag in order], tag_ids=new_ids[self.tag_ids])

    def drop_private(self) -> Self:
        return self.take(~self.private) if self.private.any() else self


def factorize_strings(values: Iterable[str | None]) -> tuple[list[str], Ints]:
    """Return the distinct strings in input order, and each value's index in them.

    The index of None is UNKNOWN.
    """
    indices: dict[str, int] = {}
    ids = [UNKNOWN if text is None else indices.setdefault(text, len(indices)) for text in values]
    return list(indices), np.array(ids, np.int32)


def make_optional_column[T](values: Iterable[T | None]) -> Sequence[T | None] | None:
    """Return `values` as a list, or None if all are missing."""
    column = list(values)
    return column if any(column) else None


def _take_optional_column[T](
    column: Sequence[T | None] | None, indices: list[int]
) -> Sequence[T | None] | None:
    return None if column is None else make_optional_column(map(column.__getitem__, indices))


def _drop_unused(names: Sequence[str], ids: Ints) -> tuple[list[str], Ints]:
    """Return the `names` that `ids` refer to, and `ids` as indices into that shorter list."""
    # UNKNOWN is -1, so it indexes the extra last element.
    is_used = np.zeros(len(names) + 1, np.bool_)
    is_used[ids] = True
    new_ids = np.cumsum(is_used, dtype=np.int32) - 1
    new_ids[UNKNOWN] = UNKNOWN
    return [names[old_id] for old_id in np.flatnonzero(is_used[:-1]).tolist()], new_ids[ids]
