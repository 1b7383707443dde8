"""Where programs are: the checkout's own, and those from conda-forge that only the tests need."""

import re
from pathlib import Path

import platformdirs

from tagsite.local.postgres import download

ROOT = Path(__file__).parents[2]


def ensure_installed(*packages):
    """The directory that holds their commands, in the user's cache."""
    name = "-".join(re.match(r"[\w-]+", package)[0] for package in packages)
    prefix = platformdirs.user_cache_path("tagsite") / "for-tests" / name
    return download.ensure_installed(prefix, *packages)
