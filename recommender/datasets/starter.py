"""A small synthetic folksonomy of sounds and photos, so that a new site has tags to suggest."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random

from recommender.folksonomy import Post

USER_COUNT = 60
THEMES_PER_USER = 4
BATCHES_PER_USER = 8
FIRST_TIME = 1_640_995_200  # 2022-01-01
LAST_TIME = 1_735_689_600  # 2025-01-01

EXTENSIONS = {"sound": ("wav", "wav", "flac", "mp3", "ogg"), "photo": ("jpg", "jpg", "png")}
PERSONAL_TAGS = {"sound": ("stereo", "mono", "recording"), "photo": ("photo", "photography")}


@dataclass(frozen=True)
class Theme:
    medium: str
    tags: list[str]
    titles: list[str]


def generate(seed: int = 0) -> list[Post]:
    """Return about 1,400 posts sorted by time. Each user uploads batches on a few themes."""
    rng = Random(seed)
    themes = _load_themes()
    posts: list[Post] = []
    for user in range(USER_COUNT):
        # A sliding window covers all themes evenly, and adjacent themes are related.
        first = user * len(themes) // USER_COUNT
        user_themes = [themes[(first + i) % len(themes)] for i in range(THEMES_PER_USER)]
        posts += _generate_user_posts(f"starter-{user + 1:02}", user_themes, rng)
    posts.sort(key=lambda post: post.time or 0)
    return [post._replace(resource=f"starter-{n:04}") for n, post in enumerate(posts, 1)]


@cache
def _load_themes() -> list[Theme]:
    media = tomllib.loads(files().joinpath("starter.toml").read_text("utf-8"))
    return [
        Theme(medium, theme["tags"].split(), theme["titles"])
        for medium, themes in media.items()
        for theme in themes.values()
    ]


def _generate_user_posts(user: str, themes: list[Theme], rng: Random) -> Iterator[Post]:
    personal_tags = {
        medium: rng.choice(tags) for medium, tags in PERSONAL_TAGS.items() if rng.random() < 0.3
    }
    keeps_file_names = rng.random() < 0.6
    tag_probability = rng.uniform(0.75, 1)
    for batch in range(BATCHES_PER_USER):
        theme = themes[batch % len(themes)]
        time = rng.randrange(FIRST_TIME, LAST_TIME)
        extension = rng.choice(EXTENSIONS[theme.medium])
        for file_number in range(1, rng.randint(2, 4) + 1):
            phrase = rng.choice(theme.titles)
            tags = _sample_tags(theme, phrase, tag_probability, rng)
            if theme.medium in personal_tags:
                tags.append(personal_tags[theme.medium])
            file_name = f"{phrase.replace(' ', '_')}_{file_number:02}.{extension}"
            time += rng.randrange(40, 600)
            yield Post(user, "", time, file_name if keeps_file_names else phrase.capitalize(), tags)


def _sample_tags(theme: Theme, phrase: str, tag_probability: float, rng: Random) -> list[str]:
    title_tags = [
        word
        for word in phrase.split()
        if any(word in any_theme.tags for any_theme in _load_themes())
    ]
    sampled_tags = [
        tag for rank, tag in enumerate(theme.tags) if rng.random() < tag_probability * 0.87**rank
    ]
    tags = list(dict.fromkeys(title_tags + sampled_tags))
    return tags if len(tags) > 1 else list(dict.fromkeys(tags + theme.tags[:2]))
