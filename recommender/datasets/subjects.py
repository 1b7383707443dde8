"""The built-in vocabulary for zero-shot suggestions."""

import tomllib
from functools import cache
from importlib.resources import files
from itertools import chain

# The broad subjects that photographers use as tags far more often than the others.
COMMON_SUBJECTS = frozenset((
    "landscape", "nature", "mountain", "forest", "field", "rock", "beach", "sea", "lake", "river",
    "water", "garden", "park", "sky", "clouds", "sunset", "night", "snow", "winter", "autumn",
    "tree", "leaf", "grass", "flower", "animal", "cat", "dog", "horse", "bird", "fish", "insect",
    "people", "portrait", "child", "family", "wedding", "party", "concert", "architecture",
    "building", "city", "street", "house", "bridge", "church", "car", "train", "boat", "airplane",
    "bicycle", "food", "art",
))  # fmt: skip


@cache
def load_subjects() -> tuple[str, ...]:
    """Return the English names of everyday subjects of photos, as tag keys."""
    groups = tomllib.loads(files(__package__).joinpath("subjects.toml").read_text("utf-8"))
    return tuple(chain.from_iterable(groups.values()))
