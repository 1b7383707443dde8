"""The folds and hidden tags that all methods share in a hide-tags run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from recommender.evaluation import splitting
from recommender.evaluation.filtering import FilteredPosts, count_remaining
from recommender.evaluation.holdout import HoldoutCase, build_cases
from recommender.evaluation.results import FilterCounts
from recommender.evaluation.settings import Settings, Split, UnsuitableDataError
from recommender.evaluation.splitting import MAX_TAGS_PER_CASE, Fold
from recommender.folksonomy import Folksonomy
from recommender.structures import UNKNOWN, Bools, Ints

MIN_INPUT_TAGS = 3
TUNING_FOLD_COUNT = 5
MAX_TUNING_CASES = 2000


class FoldData(NamedTuple):
    train: Folksonomy
    cases: list[HoldoutCase]
    seed: tuple[int, ...]


def resolve_defaults(settings: Settings, posts: Folksonomy) -> tuple[Settings, str | None]:
    """Return `settings` with `tune` and `split` set, and the reason for a split that was chosen."""
    if settings.tune is None:
        settings = replace(settings, tune=not settings.paper)
    if settings.split or settings.paper:
        return replace(settings, split=settings.split or "random"), None
    posts = posts.drop_rare_tags(settings.get_min_uses("hide-tags"))
    split, reason = _choose_split(settings, posts)
    fold_count = min(settings.folds, len(posts.users)) if split == "user" else settings.folds
    return replace(settings, split=split, folds=fold_count), reason


def _choose_split(settings: Settings, posts: Folksonomy) -> tuple[Split, str]:
    half = len(posts) / 2
    has_users = len(posts.users) > 1 and np.count_nonzero(posts.user_ids != UNKNOWN) > half
    has_times = settings.order or np.count_nonzero(~np.isnan(posts.times)) > half
    if has_times and "user" in settings.given:
        return "time", "--given user needs users who have earlier posts"
    if has_users:
        return "user", "the posts have several users"
    if has_times:
        return "time", "the posts have times, but too few users"
    return "random", "the posts have too few users and times"


@dataclass(frozen=True, eq=False)
class CrossValidationPlan:
    settings: Settings
    posts: Folksonomy
    filters: list[FilterCounts]
    folds: list[Fold]  # each has at least one test post
    is_testable: Bools  # for each post
    is_hidden: Bools  # for each assignment
    has_given_test_posts: bool

    @classmethod
    def create(
        cls, filtered: FilteredPosts, settings: Settings, min_input_tags: int = MIN_INPUT_TAGS
    ) -> Self:
        """`settings` must come from `resolve_defaults`."""
        assert settings.split
        if filtered.is_test is None and settings.split == "time":
            filtered = filtered.require_times(settings.order)
        if filtered.is_test is None and settings.split == "user":
            filtered = filtered.require_users()
        filtered = filtered.drop_rare_tags(settings.get_min_uses("hide-tags"))
        posts, filters = filtered.posts, list(filtered.steps)
        for field, column in ("description", posts.descriptions), ("file", posts.files):
            if field in settings.given and column is None:
                raise UnsuitableDataError(f"--given {field} was passed, but no post has a {field}.")
        fold_rng, hiding_rng, sample_rng = np.random.default_rng(settings.seed).spawn(3)

        if settings.hide == "all":
            is_testable = np.ones(len(posts), np.bool_)
            is_hidden = np.ones(len(posts.tag_ids), np.bool_)
        else:
            is_testable, is_hidden = splitting.choose_hidden_tags(posts, min_input_tags, hiding_rng)
            step = f"Posts of {min_input_tags + 1} to {MAX_TAGS_PER_CASE} tags, to test"
            filters.append(count_remaining(step, posts, is_testable))
        is_case = is_testable.copy()
        if filtered.is_test is None:
            folds = splitting.split_folds(posts, settings.split, settings.folds, fold_rng)
            if settings.split == "time":
                is_case[folds[0].train] = False
                filters.append(count_remaining("After the first period", posts, is_case))
        else:
            folds = [Fold.from_test_mask(filtered.is_test)]
            is_case &= filtered.is_test
            filters.append(count_remaining("Test posts (--test)", posts, is_case))
        if not is_case.any():
            counts = "; ".join(f"{step.step}: {step.posts:,}" for step in filters)
            raise UnsuitableDataError(f"No post remains to test. {counts}.")
        if settings.max_cases:
            is_case = splitting.sample_mask(is_case, settings.max_cases, sample_rng)
            filters.append(count_remaining("Sampled (--max-cases)", posts, is_case))
        folds = [Fold(train, test[is_case[test]]) for train, test in folds if is_case[test].any()]
        is_given = filtered.is_test is not None
        return cls(settings, posts, filters, folds, is_testable, is_hidden, is_given)

    @cached_property
    def test_indices(self) -> Ints:
        """The post of each case, fold by fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def is_repeated(self) -> Bools:
        return splitting.find_repeated_posts(self.posts, self.folds)

    @cached_property
    def cluster_ids(self) -> Ints:
        return splitting.assign_cluster_ids(self.posts, self.test_indices)

    @cached_property
    def hidden_counts(self) -> Ints:
        counts: Ints = np.add.reduceat(self.is_hidden, self.posts.offsets[:-1], dtype=np.int64)
        return counts[self.test_indices]

    @property
    def input_counts(self) -> Ints:
        return self.posts.sizes[self.test_indices] - self.hidden_counts

    def build_test_data(self, fold_index: int) -> FoldData:
        return self._build_data(self.folds[fold_index], fold_index)

    def build_tuning_data(self, fold_index: int) -> FoldData | None:
        """Hold out a fifth of the fold's training posts, by the same kind of split.

        Return None if they give no case, as can happen in the first period of a split by time.
        """
        indices, split = self.folds[fold_index].train, self.settings.split
        assert split
        posts, rng = (
            self.posts.take(indices),
            np.random.default_rng((self.settings.seed, fold_index)),
        )
        fold_count = TUNING_FOLD_COUNT
        if split == "user":
            fold_count = min(fold_count, max(len(posts.users), 2))
        try:
            inner_fold = splitting.split_folds(posts, split, fold_count, rng)[-1]
        except UnsuitableDataError:
            return None
        held_out = indices[inner_fold.test]
        held_out = held_out[
            splitting.sample_mask(self.is_testable[held_out], MAX_TUNING_CASES, rng)
        ]
        if not len(held_out):
            return None
        return self._build_data(Fold(indices[inner_fold.train], held_out), fold_index)

    def build_cases(self, indices: Ints) -> list[HoldoutCase]:
        return build_cases(self.posts, indices, self.is_hidden, self.settings.given)

    def _build_data(self, fold: Fold, fold_index: int) -> FoldData:
        train = splitting.renumber_ids(self.posts.take(fold.train))
        return FoldData(train, self.build_cases(fold.test), (self.settings.seed, fold_index))
