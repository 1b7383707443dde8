"""The values of `Suggestion.reason` that several methods share."""

from collections.abc import Sequence

USED_RECENTLY = "you used it recently"
USED_OFTEN = "you use it often"
USED_BEFORE = "you used it before"
ON_THIS_ITEM = "others gave it to this item"
SIMILAR_TAGGERS = "used by people who tag like you"
RELATED = "related to earlier tags of yours or this item's"
IN_USE = "already in use here"

IN_DESCRIPTION = "in the description"
LIKE_DESCRIPTION_WORD = "like a word in the description"
SIMILAR_DESCRIPTIONS = "on items with similar descriptions"

SEEN_IN_IMAGE = "seen in the picture"
SIMILAR_IMAGES = "on similar pictures"
SIMILAR_USER_IMAGES = "looks like your earlier pictures"
SIMILAR_AUDIO = "on similar sounds"
SIMILAR_USER_AUDIO = "sounds like your earlier recordings"
RELATED_TO_FILE = "may suit this file"
FILE_REASONS = frozenset(
    (
        SEEN_IN_IMAGE,
        RELATED_TO_FILE,
        SIMILAR_IMAGES,
        SIMILAR_USER_IMAGES,
        SIMILAR_AUDIO,
        SIMILAR_USER_AUDIO,
    )
)


def is_from_file(reason: str) -> bool:
    """Return whether a suggestion with this `reason` rests on the content of the query's file."""
    return reason in FILE_REASONS


def is_from_description(reason: str) -> bool:
    """Return whether a suggestion with this `reason` rests on the query's description."""
    return reason in (IN_DESCRIPTION, LIKE_DESCRIPTION_WORD, SIMILAR_DESCRIPTIONS)


def format_cooccurrence(tags: Sequence[str]) -> str:
    """Name the first two input tags that support a suggestion."""
    return "often with " + " and ".join(tags[:2])
