"""Tests for authors of methods to inherit. They need pytest. See docs/methods.md."""

import pytest

pytest.register_assert_rewrite("recommender.testing.contract")

from recommender.testing.contract import MethodContract  # noqa: E402

__all__ = ["MethodContract"]
