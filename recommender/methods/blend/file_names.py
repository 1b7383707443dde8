"""The parts of a file name that say nothing about the file's content."""

import re

_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{2,3}\Z")
_TIMESTAMP = r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d\W?[^\W\d]{0,5}\W?\d\d?[-_.:]?\d\d[-_.:]?\d\d"
_DEVICE_NAME = re.compile(
    rf"""
    # One or two words and a timestamp, with no word after it: "Screenshot 2024-01-01 at 10.11.12"
      \A (?:[^\W\d_]+[-_ ]){{0,2}} {_TIMESTAMP} (?:[\W\d_]|[AP]M)* \Z
    # A prefix in capitals or without vowels, then a counter: "DSC_0421", "ZOOM0004", "img_0423"
    | (?<![^\W_]) (?:[A-Z]{{1,4}}|img|[b-df-hj-np-tv-xz]{{2,4}}) [-_]? \d{{4,}}
      (?:[-_]?[A-Z]{{0,3}}\d+)* (?![^\W_])
    """,
    re.VERBOSE,
)


def remove_extension(title: str) -> str:
    return _EXTENSION.sub("", title)


def remove_device_name(title: str) -> str:
    """Return `title` without a name that a camera or a recorder generated, or "" if that is all."""
    stem = remove_extension(title)
    remainder, count = _DEVICE_NAME.subn("", stem)
    if not count:
        return title
    return remainder + title[len(stem) :] if any(map(str.isalpha, remainder)) else ""
