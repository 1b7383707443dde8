"""Seeded synthetic folksonomies of any size, for measuring speed, not accuracy."""

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.structures import Ints, compute_offsets

TAGS_PER_TOPIC = 40
FIRST_TIME = 1_104_537_600  # 2005-01-01
SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]


def generate_paper_sized(times: int = 1, seed: int = 0) -> Folksonomy:
    """Generate `times` the size of the filtered Freesound data of Font, Serrà and Serra."""
    return generate(
        posts=118_629 * times,
        users=5_523 * times,
        tags=6_232 * times,
        assignments=730_417 * times,
        min_uses=10,
        seed=seed,
    )


def generate(
    *,
    posts: int,
    users: int,
    tags: int,
    assignments: int,
    resources: int | None = None,
    min_uses: int = 1,
    seed: int = 0,
) -> Folksonomy:
    """Generate posts with topics, times and titles. `assignments` is met within a few percent.

    Given `resources`, several users tag each one; otherwise every post has its own.
    """
    rng = np.random.default_rng(seed)
    topics = max(tags // TAGS_PER_TOPIC, 1)
    user_ids = _sample_zipf(rng, users, posts)
    resource_ids = np.arange(posts) if resources is None else _sample_zipf(rng, resources, posts)
    first_indices = np.sort(np.unique(resource_ids * users + user_ids, return_index=True)[1])
    user_ids, resource_ids = user_ids[first_indices], resource_ids[first_indices]
    posts = len(first_indices)
    user_topic = _sample_zipf(rng, topics, users)[user_ids]
    resource_topic = _sample_zipf(rng, topics, resource_ids.max() + 1)[resource_ids]
    topic = np.where(rng.random(posts) < 0.6, user_topic, resource_topic)

    # Every post gets a tag and every tag `min_uses` uses. The rest follow topic or popularity.
    post_ids = np.concatenate((np.arange(posts), rng.integers(posts, size=2 * assignments)))
    topical = topic[post_ids] + topics * _sample_zipf(rng, TAGS_PER_TOPIC, len(post_ids))
    popular = _sample_zipf(rng, tags, len(post_ids))
    sampled_tag_ids = np.where(rng.random(len(post_ids)) < 0.7, topical % tags, popular)
    required_tag_ids = np.arange(tags).repeat(min_uses)
    required_post_ids = (
        rng.integers(posts, size=tags)[:, None] + np.arange(min_uses)
    ).ravel() % posts
    pairs = np.concatenate(
        (required_post_ids * tags + required_tag_ids, post_ids * tags + sampled_tag_ids)
    )
    distinct = np.sort(np.unique(pairs, return_index=True)[1])
    pairs = np.sort(pairs[distinct[: max(assignments, len(required_tag_ids) + posts)]])

    names = [_make_word(tag) for tag in range(tags)]
    offsets = compute_offsets(np.bincount(pairs // tags, minlength=posts))
    tag_ids = (pairs % tags).astype(np.int32)
    title_words = zip(tag_ids[offsets[1:] - 1].tolist(), topic.tolist(), strict=True)
    return Folksonomy(
        users=[f"u{user}" for user in range(users)],
        resources=[f"r{resource}" for resource in range(resource_ids.max() + 1)],
        tags=names,
        user_ids=user_ids.astype(np.int32),
        resource_ids=resource_ids.astype(np.int32),
        times=FIRST_TIME + rng.integers(1, 2 * 10**8 // posts + 2, size=posts).cumsum() * 1.0,
        titles=[f"{names[a]}_{_make_word(tags + b)}_{a % 97:02}.wav" for a, b in title_words],
        private=np.zeros(posts, np.bool_),
        offsets=offsets,
        tag_ids=tag_ids,
    ).take(np.arange(posts))


def _sample_zipf(rng: np.random.Generator, count: int, size: int) -> Ints:
    """Draw ids below `count` by a Zipf-Mandelbrot law."""
    offset = 1 + count / 2000
    ids = offset * ((1 + count / offset) ** rng.random(size) - 1)
    return np.minimum(ids.astype(np.int64), count - 1)


def _make_word(number: int) -> str:
    number += len(SYLLABLES)
    word = ""
    while number:
        number, syllable = divmod(number, len(SYLLABLES))
        word += SYLLABLES[syllable]
    return word
