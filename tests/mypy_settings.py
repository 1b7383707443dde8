"""The settings as mypy's Django plugin loads them: on a home that is thrown away."""

import os
import tempfile

_home = tempfile.TemporaryDirectory()
os.environ["TAGSITE_HOME"] = _home.name

from tagsite.settings import *  # noqa: E402, F403
